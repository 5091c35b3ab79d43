// Times, figures and events in words.

export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** Scores crowd near 0 and near 1. */
export const digits = (score) => score.toPrecision(score > 0.999 ? 5 : 3);

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sentence = (text) => capitalized(text).replace(/\.?$/, ".");

export function duration(seconds) {
  if (seconds >= 5400) return `${(seconds / 3600).toFixed(1)} h`;
  return seconds >= 120 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds)} s`;
}

/** In the browser's time zone, with the date unless that is today's. */
export function localTime(time) {
  const [date, now] = [new Date(time), new Date()];
  if (date.toDateString() === now.toDateString()) return date.toLocaleTimeString();
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  const parts = { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  return date.toLocaleString([], parts);
}

export const titleOf = (event) => event.verdict_mission ?? event.title;

export const headingOf = (event) =>
  titleOf(event) + (event.kind === "question" && event.verdict === null ? "?" : "");

export const whenOf = (event) => `${localTime(event.time)} · ${event.camera}`;

export const lengthOf = (event) => duration(Math.max(1, event.end_s - event.start_s));

export function phaseOf(event) {
  if (event.type !== "end") return "ongoing";
  return event.interrupted ? "cut" : event.kind;
}

export const PHASE_TAGS = {
  ongoing: ["Going on", "bad"],
  cut: ["Cut short", "warn"],
  alert: [""],
  question: ["Question", "note"],
  moment: ["No alert"],
  missed: ["Marked", "note"],
};

export const VERDICT_TAGS = {
  null: ["To review"],
  true: ["Confirmed", "good"],
  false: ["Dismissed"],
};
