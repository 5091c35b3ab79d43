// The header: the box's health, and new alerts, which also show in the tab and can sound.

import { $, setText } from "./dom.js";
import { count, localTime, whenOf } from "./format.js";

const SEEN_KEY = `kgwatch seen ${location.pathname}`;
const SOUND_KEY = "kgwatch sound";
const COLOURS = { healthy: "#4cc38a", problem: "#f2b84b", alert: "#c9261d", offline: "#9ba7b6" };

let answeredAt = null;
let announced = null;
let audio = null;

/** The number of the latest alert that the operator has seen in this browser. */
export const seen = () => Number(localStorage.getItem(SEEN_KEY)) || 0;

const setSeen = (number) => localStorage.setItem(SEEN_KEY, number);
const soundIsOn = () => localStorage.getItem(SOUND_KEY) === "on";

function setState(state, text, title) {
  setText($("#health"), text);
  $("#health").title = text;
  $("#review-alert").hidden = $("#acknowledge").hidden = state !== "alert";
  document.title = [title, $("#box").textContent, "kgwatch"].filter(Boolean).join(" · ");
  if ($("header").dataset.state === state) return;
  $("header").dataset.state = state;
  const dot = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2">
    <circle cx="1" cy="1" r="1" fill="${COLOURS[state]}"/></svg>`;
  $("link[rel=icon]").href = `data:image/svg+xml,${encodeURIComponent(dot)}`;
  $("meta[name=theme-color]").content = state === "alert" ? COLOURS.alert : "#14181f";
}

function beep() {
  audio ??= new AudioContext();
  audio.resume();
  for (const delay of [0, 0.25, 0.5]) {
    const tone = new OscillatorNode(audio, { frequency: 880 });
    tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
    tone.start(audio.currentTime + delay);
    tone.stop(audio.currentTime + delay + 0.15);
  }
}

function showAlert(alert, total) {
  const more = total > 1 ? `, and ${(total - 1).toLocaleString()} more` : "";
  setState("alert", `${alert.mission} · ${whenOf(alert)}${more}`, `(${total}) ${alert.mission}`);
  $("#review-alert").href = `#/events/${alert.id}?verdict=unreviewed`;
  $("#acknowledge").onclick = () => setSeen(alert.number);
  if (announced !== null && alert.number > announced) {
    if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.([200, 100, 200]);
    if (soundIsOn()) beep();
  }
}

export function problemsOf(status, summary) {
  const overdue = `${count(summary.unsynced, "verdict")} fill the disk: run kgwatch sync`;
  return [...status.problems, status.site_refusal, summary.sync_overdue && overdue].filter(Boolean);
}

export function show(status, summary) {
  answeredAt = Date.now();
  if (seen() > summary.counter) setSeen(0); // The box has a new state.
  const problems = problemsOf(status, summary);
  setText($("#box"), status.box);
  setText($("#problem-count"), problems.length || "");
  setText($("#question-count"), summary.questions || "");
  if (summary.latest_alert) {
    showAlert(summary.latest_alert, summary.new_alerts);
  } else if (problems.length) {
    const more = problems.length > 1 ? `, and ${problems.length - 1} more` : "";
    setState("problem", `Needs attention: ${problems[0]}${more}`, "Needs attention");
  } else {
    setState("healthy", `Healthy · ${count(status.cameras.length, "camera")} · no new alerts`);
  }
  announced = summary.counter;
}

export function showFailure(error) {
  const since = answeredAt ? ` This page is as of ${localTime(answeredAt)}.` : "";
  setState("offline", error.message + since, "No contact");
}

function showSound() {
  $("#sound").setAttribute("aria-pressed", soundIsOn());
  setText($("#sound"), soundIsOn() ? "Sound on" : "Sound off");
}

$("#sound").onclick = () => {
  localStorage.setItem(SOUND_KEY, soundIsOn() ? "off" : "on");
  if (soundIsOn()) beep();
  showSound();
};
showSound();
