"""Real boxes and a real browser. The released bundle's small encoder keeps them cheap."""

import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from kgwatch.edge.store.database import State
from kgwatch.edge.store.events import PendingEvent, find_event, latest_events, save_event
from rig.watch import Watch
from tests.programs import require_program
from tests.workspaces import CHECKOUT

expect.set_options(timeout=30_000)


class Box(Watch):
    """A watch on a copy of the released state, to which a test can add events."""

    def __init__(self, folder, *arguments, **options):
        if not (folder / "state").exists():
            shutil.unpack_archive(CHECKOUT / "tests/released/0.1.0.tar.xz", folder, filter="data")
        self.store = State.open(folder / "state")
        with self.store.writing() as db:
            self._model = next(event for event, _ in latest_events(db, -1) if event.clip)
        # A device that is not there keeps the box running, and idle.
        arguments = ["--no-adapt", "gate=/dev/v4l/none", *arguments]
        super().__init__(folder / "bundle", self.store.folder, *arguments, **options)

    def add(self, count=1, kind="alert", hours_ago=0, **fields):
        """Events with real media. Returns their ids, newest first."""
        time = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(timespec="milliseconds")
        ids = [os.urandom(8).hex() for _ in range(count)]
        with self.store.writing() as db:
            for name in reversed(ids):
                media = {"snapshot": f"media/{name}.jpg", "clip": f"media/{name}.mp4"}
                for key, path in media.items():
                    os.link(self.state / getattr(self._model, key), self.state / path)
                event = replace(self._model, id=name, time=time, **media | fields)
                save_event(db, self.state, PendingEvent(event, 1e9, kind=kind))
        return ids

    def clear(self):
        with self.store.writing() as db:
            db.execute("DELETE FROM events")

    def verdicts(self, ids):
        with self.store.reading() as db:
            found = [find_event(db, name) for name in ids]
        return [stored.verdict_mission or stored.verdict for stored in found]


@pytest.fixture(scope="session")
def start_box():
    return Box


@pytest.fixture(scope="session")
def idle_box(tmp_path_factory):
    with Box(tmp_path_factory.mktemp("idle")) as box:
        assert box.url
        yield box


@pytest.fixture
def box(idle_box):
    idle_box.clear()
    return idle_box


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def visit(browser):
    """Opens pages that may raise no error, and load nothing from elsewhere."""
    contexts, faults = [], []

    def visit(url, token=None, address="", phone=False):
        size = {"width": 375, "height": 667} if phone else {"width": 1280, "height": 800}
        context = browser.new_context(viewport=size, has_touch=phone, ignore_https_errors=True)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        own = (url, "blob:", "data:")
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        if token:
            page.goto(f"{url}#token={token}")
            page.wait_for_url("**/#/events")
        if address or not token:
            page.goto(url + address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
