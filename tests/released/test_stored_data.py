"""Bundles, edge state and graph files of a release open whole in every later version."""

import csv
import json
import re
from pathlib import Path

import pytest

from kgwatch.graph.storage import load_graph
from rig.servers import Hook
from rig.watch import Watch, kgwatch


def printed(folder, *arguments):
    done = kgwatch(*arguments, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("bundle", ["bundle", "paper-bundle"])
def test_a_bundle_scores_as_it_did(released, bundle):
    """The release's own int8 encoder scores differently without VNNI, so it made both records."""
    records = released / f"{bundle}.csv", Path(__file__).with_name(f"{bundle}-without-vnni.csv")
    text = printed(released, "score", "yard.mp4", "--bundle", bundle)
    assert text.splitlines()[0] == records[0].read_text().splitlines()[0]

    def figures(text):
        rows = csv.DictReader(text.splitlines())
        return [float(row[key]) for row in rows for key in ("time_s", "score", "Arson", "Fighting")]

    assert figures(text) in [pytest.approx(figures(path.read_text()), abs=0.02) for path in records]


def test_a_state_keeps_its_history_and_its_adapted_graph(released):
    history = printed(released, "history", "--state", "state")
    for concept in re.findall("“(.*?)”", (released / "history.txt").read_text()):
        assert concept in history
    assert "Version 2 is in force" in history
    printed(released, "explain", "--state", "state", "--export", "again")
    for name in ("Arson.yaml", "Fighting.yaml"):
        assert load_graph(released / "again" / name) == load_graph(released / "graphs" / name)
    assert "Version 1 is in force" in printed(released, "rollback", "--state", "state")


def test_a_state_is_watched_on_with_its_events_verdicts_and_waiting_messages(released):
    state, events = released / "state", json.loads((released / "events.json").read_text())
    arguments = [released / "yard.mp4", "--false-alerts-per-hour", 60]
    with (
        Hook() as hook,
        Watch(released / "bundle", state, *arguments, "--webhook", hook.url) as box,
    ):
        assert box.finish() == 0, box.log
    assert [(event["mission"], event["graph_version"]) for event in box.events] == [("Fighting", 2)]
    assert [message["id"] for message in hook.messages[:3]] == [events[0]["id"]] * 3
    for verdict, word in {None: "not reviewed", True: "confirmed", False: "dismissed"}.items():
        event = next(event for event in events if event["verdict"] is verdict)
        assert word in printed(released, "explain", "--state", "state", "--event", event["id"])
    media = [event[kind] for event in events for kind in ("clip", "snapshot") if event[kind]]
    assert len(media) >= 6
    assert all((state / name).stat().st_size for name in media)


def test_graph_files_open(released):
    graph = load_graph(released / "graphs" / "Fighting.yaml")
    assert [len(level) for level in graph.levels] == [6, 5, 3]
    assert "child caught in an escalator" in graph.children_of("couple in a violent struggle")
