"""The console in Chromium, served by a running `kgwatch watch`."""

import re
import signal

import pytest
from playwright.sync_api import expect

from kgwatch.edge.store.events import add_evidence
from kgwatch.edge.store.versions import load_version
from rig.watch import kgwatch

MARKUP = "<b>till</b> & 'co'"


def card(page, event):
    return page.locator(f".event[data-key='{event}']")


def expect_playing(page, event):
    expect(page.locator("#player .link")).to_have_attribute("href", f"#/events/{event}")
    expect(page.locator("#player video")).to_have_js_property("videoWidth", 320)


def test_ten_events_among_two_hundred_take_three_choices_which_the_address_keeps(box, visit):
    box.add(20, camera=MARKUP, mission="Arson", hours_ago=300)
    wanted = box.add(10, camera=MARKUP, mission="Arson", title=MARKUP, concepts=[MARKUP])
    box.add(70, camera=MARKUP, mission="Fighting")
    box.add(100, camera="yard", mission="Arson")
    page = visit(box.url, box.token)
    page.select_option("#filters [name=camera]", label=f"{MARKUP} (100)")
    page.select_option("#filters [name=mission]", label="Arson (30)")
    page.select_option("#filters [name=period]", label="Last 7 days")
    page.reload()
    expect(page.locator("#events .total")).to_have_text("10 events")
    assert [node.get_attribute("data-key") for node in page.locator(".event").all()] == wanted
    expect(card(page, wanted[0]).locator(".concepts")).to_have_text(MARKUP)
    expect(card(page, wanted[0]).locator("img")).to_have_js_property("naturalWidth", 320)
    assert page.locator("b", has_text="till").count() == 0

    page.select_option("#filters [name=period]", "custom")
    page.fill("[name=until]", "2001-01-01T00:00")
    expect(page.locator("#events .empty")).to_have_text("No events match these filters.")
    page.goto(box.url + "#/events")
    page.get_by_text("Show older").first.dblclick()
    expect(page.locator(".event").nth(95)).to_be_visible()
    keys = page.locator(".event").evaluate_all("nodes => nodes.map(node => node.dataset.key)")
    assert len(keys) == len(set(keys))


def test_a_full_size_clip_is_offered_where_there_is_one(box, visit):
    (plain,), (large,) = box.add(1), box.add(1, main_clip="media/large.main.mp4")
    (box.state / "media/large.main.mp4").write_bytes(b"packets")
    page = visit(box.url, box.token)
    card(page, large).locator(".open").click()
    with page.expect_download() as saving:
        page.get_by_text("Save full size").click()
    assert saving.value.path().read_bytes() == b"packets"
    page.goto(f"{box.url}#/events/{plain}")
    expect_playing(page, plain)
    expect(page.get_by_text("Save full size")).to_be_hidden()


def test_reviewing_takes_one_key_an_event_and_can_be_taken_back(box, visit):
    events = box.add(3)
    page = visit(box.url, box.token)
    card(page, events[0]).locator(".open").click()
    for event, key in zip(events, "cdo", strict=True):
        expect_playing(page, event)
        page.keyboard.press(key)
    page.keyboard.type("Bike theft\n")
    expect(page.locator(".outcome")).to_contain_text("Nothing more to review")
    assert box.verdicts(events) == [True, False, "Bike theft"]
    page.locator("#player .clear").click()
    expect(page.locator("#player .verdict")).to_have_text("To review")
    page.keyboard.press("Escape")
    expect(page).to_have_url(box.url + "#/events")
    expect(card(page, events[1]).locator(".dismiss")).to_have_text("Dismissed")
    assert box.verdicts(events) == [True, False, None]


def test_a_slow_double_click_neither_erases_a_verdict_nor_judges_the_next_event(box, visit):
    events = box.add(3)
    page = visit(box.url, box.token)
    for _ in range(2):
        card(page, events[0]).locator(".confirm").click()
        expect(card(page, events[0])).to_have_attribute("data-verdict", "true")
    page.clock.install()
    card(page, events[1]).locator(".open").click()
    confirm = page.locator("#player .confirm")
    expect(confirm).to_be_enabled()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    confirm.click()
    expect_playing(page, events[2])
    page.clock.run_for(700)
    confirm.click(force=True)
    page.clock.resume()
    expect(confirm).to_be_enabled()
    assert box.verdicts(events) == [True, True, None]


@pytest.mark.parametrize("phone", [False, True])
def test_a_new_alert_is_hard_to_miss_and_moves_nothing(box, visit, phone):
    (old,) = box.add()
    page = visit(box.url, box.token, phone=phone)
    page.locator("#acknowledge").click()
    expect(page.locator("header")).not_to_have_attribute("data-state", "alert")
    button = card(page, old).locator(".confirm")
    expect(button).to_be_in_viewport()
    place = button.bounding_box()
    (new,) = box.add(mission="Arson", camera=MARKUP * 9)
    expect(page.locator("#health")).to_contain_text("Arson")
    expect(page).to_have_title(re.compile(r"^\(1\) Arson"))
    expect(page.locator("#events .new")).to_have_text("Show 1 new")
    assert button.bounding_box() == place
    page.locator("#events .new").click()
    expect(card(page, new)).to_be_visible()
    page.locator("#review-alert").click()
    expect_playing(page, new)
    expect(page.locator("#player .confirm")).to_be_in_viewport(ratio=1)
    (newest,) = box.add()
    expect(page.locator("#events .new")).to_have_text("Show 1 new")
    for following in (old, newest):
        page.locator("#player .dismiss").click()
        expect_playing(page, following)
    page.locator("#acknowledge").click()
    page.locator("#player .close").click()
    for view in ("Cameras", "Teach", "History", "Events"):
        page.locator("nav").get_by_text(view).click()
        expect(page.locator(f"#{view.lower()} .card").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_each_kind_of_event_looks_different_and_says_why_it_has_no_clip(box, visit):
    (ongoing,), (cut,) = box.add(type="start"), box.add(interrupted=True, clip=None)
    (lost,), (question,) = box.add(), box.add(kind="question")
    (box.state / f"media/{lost}.mp4").unlink()
    page = visit(box.url, box.token)
    expect(card(page, ongoing).locator(".phase")).to_have_text("Going on")
    expect(card(page, cut).locator(".phase")).to_have_text("Cut short")
    for event, notice in ((cut, "the box stopped before"), (lost, "no longer on the box")):
        page.goto(f"{box.url}#/events/{event}")
        expect(page.locator("#player .notice")).to_contain_text(notice)
    page.goto(f"{box.url}#/events/nosuch")
    expect(page.locator("#toast")).to_contain_text("may have expired")

    expect(card(page, question)).to_have_count(0)
    expect(page.locator("#question-count")).to_have_text("1")
    page.locator("nav").get_by_text("Teach").click()
    card(page, question).locator(".dismiss").click()
    expect(page.locator("#question-count")).to_be_hidden()
    assert box.verdicts([question]) == [False]
    page.get_by_text("Answered questions").click()
    expect(page.locator("#teach .total")).to_have_text("1 question")


def test_an_events_link_opens_after_signing_in_and_a_wrong_token_is_named(box, visit):
    (event,) = box.add()
    page = visit(box.url, address=f"#/events/{event}")
    for token in ("not the töken ☂", box.token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        if token != box.token:
            expect(page.locator("#sign-in .error")).to_have_text("This is not the box's token.")
    expect_playing(page, event)
    page.evaluate("Object.keys(localStorage).forEach(key => localStorage[key] = 'an older token')")
    expect(page.locator("#sign-in .error")).to_contain_text("may have been changed")


def test_a_box_that_hangs_or_stops_is_not_shown_as_well(start_box, tmp_path, visit):
    with start_box(tmp_path) as box:
        assert box.url
        (event,) = box.add()
        page = visit(box.url, box.token, f"#/events/{event}")
        expect_playing(page, event)
        box.process.send_signal(signal.SIGSTOP)
        page.keyboard.press("c")
        expect(page.locator(".outcome")).to_contain_text("may not be saved")
        expect(page.locator("#health")).to_contain_text("The box does not answer")
        box.process.send_signal(signal.SIGCONT)
        expect(page.locator("header")).not_to_have_attribute("data-state", "offline")
    expect(page.locator("#health")).to_contain_text("The box is down")


def test_history_names_concepts_shows_their_clips_and_restores(box, visit):
    (moment,) = box.add(kind="moment")
    with box.store.writing() as db:
        add_evidence(db, 2, [moment])
        created = next(c.concept for c in load_version(db, 2).drift if c.kind == "created")
    page = visit(box.url, box.token, "#/history")
    page.on("dialog", lambda dialog: dialog.accept())
    first, learned = (page.locator(".step.card", has_text=f"Version {n},") for n in (1, 2))
    expect(learned).to_contain_text(created)
    expect(page.locator("#graph-picture")).not_to_have_js_property("naturalWidth", 0)
    learned.locator(".evidence a").click()
    expect_playing(page, moment)
    page.keyboard.press("Escape")

    first.get_by_role("button", name="Restore").click()
    expect(first.locator(".current")).to_have_text("In force")
    box.until(lambda: box.status()["graph_version"] == 1, "the scorer to follow")
    kgwatch("rollback", "--state", box.state, "--to", 2)
    expect(learned.locator(".current")).to_have_text("In force")
    expect(page.locator(".step").first).to_contain_text("restored version 2 in place of version 1")
