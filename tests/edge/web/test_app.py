"""The review page in Chromium, served by a running `kgwatch watch`."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from kgwatch.edge.learner import stored_segments
from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import PendingEvent, latest_events, save_event
from kgwatch.edge.store.versions import in_force, load_version
from rig.servers import Mediamtx, Publisher
from rig.watch import Watch, kgwatch
from tests.programs import require_program

MARKUP = "<b>till</b> & 'co'"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def watch(bundle_folder, shifted, routine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    state = State.open(shutil.copytree(shifted.state, folder / "state"))
    with state.writing() as db:
        event, _ = latest_events(db, 1)[0]
        save_event(
            db, state.folder, PendingEvent(replace(event, title=MARKUP, concepts=[MARKUP]), 0)
        )
    require_program("mediamtx")
    with (
        Mediamtx(folder) as server,
        Publisher(server, "till", routine, loop=True),
        Watch(bundle_folder, state.folder, f"{MARKUP}={server.url('till')}") as watch,
    ):
        watch.marked_event = event.id
        yield watch


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def page(browser, watch):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(watch.url)
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(watch.url) for url in requests)


def test_cameras_and_events_are_shown_and_names_stay_text(page, watch):
    expect(page.locator(".camera .name")).to_have_text(MARKUP)
    expect(page.locator("#health")).to_have_text("healthy")
    expect(page.locator(".camera .scores")).to_have_attribute("points", re.compile(r"(\S+ ){3}"))
    expect(page.locator(".camera .basis")).to_contain_text("from training")
    event = page.locator(f"[data-key='{watch.marked_event}']")
    expect(event.locator(".concepts")).to_have_text(MARKUP)
    assert page.locator("b").count() == 0
    expect(event.locator(".snapshot")).to_have_js_property("naturalWidth", 320)
    event.get_by_text("Play clip").click()
    expect(page.locator("video")).to_have_js_property("videoWidth", 320)


def test_a_verdict_reaches_the_adapter_and_can_be_taken_back(page, watch):
    event = page.locator(f"[data-key='{watch.marked_event}']")
    for button, pressed, verdicts in (
        (".confirm", "true", [True]),
        (".dismiss", "true", [False]),
        (".dismiss", "false", []),
    ):
        event.locator(button).click()
        expect(event.locator(button)).to_have_attribute("aria-pressed", pressed)
        with State.open(watch.state).reading() as db:
            seen = [s.verdict for s in stored_segments(db, 0) if s.camera == "yard"]
        assert [verdict for verdict in seen if verdict is not None] == verdicts


def test_rollback_works_from_the_page_and_the_command_line_while_it_runs(page, watch):
    with State.open(watch.state).reading() as db:
        learned = load_version(db)
    expect(page.locator("#changes")).to_contain_text(learned.drift[0].concept)
    expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
    threshold = watch.camera(MARKUP)["threshold"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("#rollback").click()
    expect(page.locator("#summary")).to_contain_text(f"graph version {learned.parent} ")
    assert watch.camera(MARKUP)["threshold"] != threshold
    assert "rollback" in kgwatch("history", "--state", watch.state).stdout

    kgwatch("rollback", "--state", watch.state, "--to", learned.number)
    expect(page.locator("#summary")).to_contain_text(f"graph version {learned.number} ")


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ({"version": 1}, {"Origin": "http://other.example"}, 403),
        ({"version": 1}, {"Host": "other.example"}, 403),
        ({"version": 1}, {"Content-Type": "text/plain"}, 415),
        ({"version": "1"}, {}, 400),
        ({"version": 999}, {}, 409),
    ],
)
def test_a_refused_request_changes_nothing(watch, body, headers, status):
    before = json.loads(watch.request("api/graph")[1])["version"]
    assert watch.request("api/rollback", body, headers)[0] == status
    with State.open(watch.state).reading() as db:
        assert in_force(db) == before
