"""The JSON API of a running box, as docs/console.md describes it."""

import json
import shutil
from urllib.parse import urlencode

import pytest

from kgwatch.edge.store.database import State
from kgwatch.edge.store.reviewed import export_reviewed
from kgwatch.edge.store.versions import add_step, in_force

NO_TOKEN = {"Authorization": ""}


def ask(box, path, body=None, **query):
    status, text = box.request(f"api/{path}?{urlencode(query, doseq=True)}", body)
    assert status == 200, text
    return json.loads(text)


def ids(answer):
    return [event["id"] for event in answer["events"]]


def test_a_program_pages_through_alerts_and_then_follows_new_ones(box):
    old = box.add(5)
    box.add(kind="moment")
    first = ask(box, "events", limit=3)
    rest = ask(box, "events", limit=3, before=first["events"][-1]["number"])
    assert (ids(first) + ids(rest), first["more"], rest["more"]) == (old, True, False)
    new = box.add(2)
    assert ids(ask(box, "events", after=first["events"][0]["number"])) == new


def test_a_verdict_names_a_known_mission_however_it_is_typed_or_else_a_new_one(box):
    events = box.add(3)
    for event, typed in zip(events, (" ARSON", "Bike  theft", "bike-theft"), strict=True):
        ask(box, f"events/{event}/verdict", {"verdict": True, "mission": typed})
    assert box.verdicts(events) == ["Arson", "Bike theft", "Bike theft"]
    assert ids(ask(box, "events", mission="Bike theft")) == events[1:]
    assert ask(box, f"events/{events[0]}/verdict", {"verdict": None})["verdict_mission"] is None


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("events/{}/verdict", {"verdict": True}, NO_TOKEN, 401),
        ("events/{}/verdict", {"verdict": "yes"}, {}, 400),
        ("events/{}/verdict", {}, {}, 400),
        ("events/{}/verdict", [True], {}, 400),
        ("events/{}/verdict", {"verdict": False, "mission": "Arson"}, {}, 400),
        ("events/{}/verdict", {"verdict": True, "mission": "normal"}, {}, 400),
        ("events/{}/verdict", {"verdict": True, "mission": "=1+1"}, {}, 400),
        ("events/{}/verdict", {"verdict": True, "mission": " "}, {}, 400),
        ("events/{}/verdict", {"verdict": True, "mission": "x" * 500}, {}, 400),
        ("events/nosuch/verdict", {"verdict": True}, {}, 404),
        ("events?limit=100000", None, {}, 400),
        ("events?since=yesterday", None, {}, 400),
        ("events?since=0001-01-01T00:00%2B01:00", None, {}, 400),
        ("events?camra=door", None, {}, 400),
        ("picture?camera=gate", None, {}, 404),
        ("recent?camera=nosuch", None, {}, 404),
        ("synced", {"box": "another", "counter": 1}, {}, 409),
        ("rollback", {"version": 1}, NO_TOKEN, 401),
        ("rollback", {"version": 1}, {"Origin": "http://other.example"}, 403),
        ("rollback", {"version": 1}, {"Host": "other.example"}, 403),
        ("rollback", {"version": 1}, {"Content-Type": "text/plain"}, 415),
        ("rollback", {"version": True}, {}, 400),
        ("rollback", {"version": 999}, {}, 409),
    ],
)
def test_a_refused_request_says_why_and_changes_nothing(box, path, body, headers, status):
    events, version = box.add(), ask(box, "graph")["version"]
    answer = box.request(f"api/{path.format(*events)}", body, headers)
    assert (answer[0], bool(json.loads(answer[1])["error"])) == (status, True)
    assert (box.verdicts(events), ask(box, "graph")["version"]) == ([None], version)


def test_only_monitoring_and_a_files_own_link_work_without_the_token(box):
    box.add(2)
    event, other = ask(box, "events")["events"]
    from_mail = NO_TOKEN | {"Sec-Fetch-Site": "cross-site"}
    borrowed = other["clip"] + event["clip_url"].removeprefix(event["clip"])
    assert box.request("metrics", headers=NO_TOKEN)[0] == 200
    assert "gate" in box.request("healthz", headers=NO_TOKEN)[1]
    assert box.request(event["clip"], headers=NO_TOKEN)[0] == 401
    assert box.request(event["clip"])[0] == 200
    paths = ("", event["clip_url"], event["snapshot_url"], borrowed)
    assert [box.request(path, headers=from_mail)[0] for path in paths] == [200, 200, 200, 403]


def test_the_receipt_of_a_synced_copy_releases_only_the_verdicts_that_it_held(box, tmp_path):
    early, late = box.add(2)
    ask(box, f"events/{early}/verdict", {"verdict": True})
    export_reviewed(State.open(shutil.copytree(box.state, tmp_path / "copy")), tmp_path / "out")
    ask(box, f"events/{late}/verdict", {"verdict": True})
    (receipt,) = tmp_path.glob("out/*/receipt.json")
    assert ask(box, "summary")["unsynced"] == 2
    assert ask(box, "synced", json.loads(receipt.read_text())) == {"unsynced": 1}


def test_history_shows_every_kept_version_after_years_of_checks(start_box, tmp_path):
    with start_box(tmp_path) as box:
        assert box.url
        with box.store.writing() as db:
            for _ in range(1100):
                add_step(db, "unchanged", in_force(db), "no new trend")
        shown = [
            (s["version"], s["repeats"], s["restorable"]) for s in ask(box, "history")["steps"]
        ]
    assert shown == [(2, 1000, False), (2, 0, False), (1, 0, True)]
