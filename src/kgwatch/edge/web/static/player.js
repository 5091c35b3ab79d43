// The player: one event's clip and verdicts. A verdict moves on to the next unreviewed event.

import { get, getBlob, notSaved } from "./api.js";
import { $, setTag, setText, setTexts, showBlob, toast } from "./dom.js";
import {
  PHASE_TAGS, VERDICT_TAGS, digits, headingOf, lengthOf, phaseOf, sentence, titleOf, whenOf,
} from "./format.js";
import { sendVerdict } from "./list.js";
import { replace, route } from "./route.js";

const DOUBLE_CLICK_MS = 900;
const BEFORE_PEAK_S = 1.5;
const KEYS = {
  c: ".confirm", d: ".dismiss", o: ".rename", u: ".clear", p: ".peak",
  ArrowLeft: ".previous", ArrowRight: ".next", Escape: ".close",
};

const dialog = $("#player");
const video = $("video", dialog);
const otherForm = $(".other", dialog);
let current = null;
let list = null;
let sending = false;
let lastJudged = null;
let settling;

export async function loadMissions() {
  const { missions } = await get("missions");
  $("#missions").replaceChildren(...missions.map((mission) => new Option(mission)));
}

function say(text, failure = false) {
  setText($(".outcome", dialog), text);
  $(".outcome", dialog).classList.toggle("error", failure);
}

/** The second half of a double click, even a slow one, must not judge an event unseen. */
function holdButtons(ms) {
  const buttons = dialog.querySelectorAll(".confirm, .dismiss");
  for (const button of buttons) button.disabled = true;
  clearTimeout(settling);
  if (ms) settling = setTimeout(() => buttons.forEach((button) => (button.disabled = false)), ms);
}

function offer(link, href, download) {
  Object.assign(link, { href, download, hidden: !href });
}

function draw() {
  const event = current;
  const raised = event.verdict_mission && event.verdict_mission !== event.mission;
  setTexts(dialog, {
    title: headingOf(event) + (raised ? ` (raised as ${event.mission})` : ""),
    when: `${whenOf(event)} · ${lengthOf(event)}`,
    concepts: event.concepts.join(" → "),
    figures:
      `Peak ${digits(event.peak_score)} · threshold ${digits(event.threshold)} · ` +
      `graph version ${event.graph_version}`,
  });
  $(".title", dialog).title = event.title;
  setTag($(".verdict", dialog), VERDICT_TAGS[event.verdict]);
  setTag($(".phase", dialog), PHASE_TAGS[phaseOf(event)]);
  $(".confirm", dialog).setAttribute("aria-pressed", event.verdict === true);
  $(".dismiss", dialog).setAttribute("aria-pressed", event.verdict === false);
  $(".clear", dialog).hidden = event.verdict === null;
  $(".peak", dialog).hidden = event.peak_s === null || !event.clip;
  $(".link", dialog).href = event.url;
  offer($(".download", dialog), event.clip_url, `${event.id}.mp4`);
  offer($(".download-main", dialog), event.main_clip_url, `${event.id}.main.mp4`);
}

function seekToPeak() {
  if (current.peak_s === null || !current.clip) return;
  video.currentTime = Math.max(0, current.peak_s - current.clip_start_s - BEFORE_PEAK_S);
}

/** The clip is fetched whole, so that a failure has a reason and an ongoing one holds still. */
async function loadClip(event) {
  let [blob, notice] = [null, ""];
  if (event.clip_url) {
    blob = await getBlob(event.clip_url).catch((error) => {
      notice = error.status === 404 ? "The clip is no longer on the box." : error.message;
    });
  } else {
    notice = event.interrupted
      ? "This event has no clip: the box stopped before it could be saved."
      : "This event has no clip: the box could not write it. Its disk may have been full.";
  }
  if (event.id !== current?.id) return;
  showBlob(video, blob);
  // An ongoing clip does not loop: at its end, the longer one is fetched.
  Object.assign(video, { hidden: false, controls: Boolean(blob), loop: event.type === "end" });
  setText($(".notice", dialog), notice);
  seekToPeak();
}

/** The dialog is not modal, so that the header's alert can still be answered. */
function setOpen(open) {
  if (open === dialog.open) return;
  $("main").inert = open;
  if (!open) return dialog.close();
  say("");
  lastJudged = null;
  holdButtons(DOUBLE_CLICK_MS / 2);
  dialog.show();
}

const close = () => replace({ event: null });

export async function show(id, eventList) {
  list = eventList;
  if (id && id === current?.id) return;
  current = null;
  showBlob(video, null);
  video.load();
  if (!id) return setOpen(false);
  try {
    const event = list?.events.find((listed) => listed.id === id) ?? (await get(`events/${id}`));
    if (id !== route().event) return;
    current = event;
  } catch (error) {
    if (error.status !== 404) throw error;
    toast("The box does not have this event. It may have expired.", true);
    return close();
  }
  setOpen(true);
  dialog.focus();
  otherForm.hidden = true;
  setText($(".notice", dialog), "");
  Object.assign(video, { hidden: false, poster: current.snapshot_url ?? "" });
  draw();
  loadClip(current);
}

/** Follow an ongoing event and other operators' verdicts, and open a link that failed at first. */
export async function refresh() {
  if (!current) return route().event && show(route().event, list);
  const before = current;
  const event = await get(`events/${before.id}`).catch(() => before);
  if (current !== before || sending) return;
  current = event;
  draw();
}

/** The nearest event in the list that passes `test`, among the older (1) or the newer (-1). */
async function neighbour(direction, test = () => true) {
  const { number } = current;
  for (;;) {
    const beyond = (list?.events ?? []).filter((e) => direction * (number - e.number) > 0);
    const found = beyond.filter(test).at(direction > 0 ? 0 : -1);
    if (found || !list) return found;
    if (direction > 0 && list.more) await list.loadMore();
    else if (direction > 0 || !list.showNew()) return null;
  }
}

async function step(direction) {
  const event = await neighbour(direction).catch((error) => say(error.message, true));
  if (event) replace({ event: event.id });
}

async function moveOn(outcome) {
  const isOpen = (event) => event.verdict === null;
  const { id } = current;
  const next = (await neighbour(1, isOpen).catch(() => null)) ?? (await neighbour(-1, isOpen));
  if (id !== current?.id) return;
  if (next) replace({ event: next.id });
  else say(`${outcome} Nothing more to review here.`);
}

async function judge(verdict, mission) {
  if (!current || sending) return;
  sending = true;
  say("Saving…");
  try {
    const event = await sendVerdict(current, verdict, mission);
    const word = { true: "confirmed", false: "dismissed", null: "took back" }[verdict];
    const outcome = sentence(`${word} ${titleOf(event)} at ${whenOf(event)}`);
    list?.update(event);
    lastJudged = event;
    say(outcome);
    if (event.id !== current?.id) return;
    current = event;
    otherForm.hidden = true;
    draw();
    if (verdict !== null) await moveOn(outcome);
  } catch (error) {
    if (dialog.open) say(notSaved("The verdict", error), true);
    else toast(notSaved("The verdict", error), true);
  } finally {
    sending = false;
  }
}

async function onVerdictClick(click, verdict) {
  const byPointer = click.detail > 0;
  if (byPointer) holdButtons();
  await judge(verdict, verdict ? current?.verdict_mission : null);
  dialog.focus();
  if (byPointer) holdButtons(DOUBLE_CLICK_MS);
}

const ACTIONS = {
  ".confirm": (click) => onVerdictClick(click, true),
  ".dismiss": (click) => onVerdictClick(click, false),
  ".clear": () => judge(null),
  ".previous": () => step(-1),
  ".next": () => step(1),
  ".close": close,
  ".peak": seekToPeak,
  ".link": (click) => {
    click.preventDefault();
    const { href } = click.currentTarget;
    // Browsers give a clipboard only to HTTPS and to localhost.
    if (navigator.clipboard) navigator.clipboard.writeText(href).then(() => say("Link copied."));
    else say(href);
  },
  ".rename": () => {
    otherForm.hidden = !otherForm.hidden;
    otherForm.elements.mission.select();
    loadMissions().catch((error) => say(error.message, true));
  },
};
for (const [selector, action] of Object.entries(ACTIONS)) $(selector, dialog).onclick = action;

otherForm.onsubmit = (event) => {
  event.preventDefault();
  judge(true, otherForm.elements.mission.value);
};

addEventListener("keydown", (event) => {
  const selector = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  const modified = event.ctrlKey || event.metaKey || event.altKey || event.repeat;
  const typing = event.target.matches("input") && event.key !== "Escape";
  if (!current || !selector || modified || typing) return;
  event.preventDefault();
  if (selector === ".clear" && current.verdict === null) {
    if (lastJudged) replace({ event: lastJudged.id });
  } else if (!$(selector, dialog).hidden) {
    ACTIONS[selector](event);
  }
});

video.onended = () => current && loadClip(current);
video.onerror = () =>
  setText($(".notice", dialog), "The clip is damaged, or this browser cannot play H.264.");
$("#shade").onclick = (click) => click.detail === 1 && close();
