// The Events view: filters that live in the address, their counts, and the list.

import { showStrip } from "./cameras.js";
import { $, setText, showOptions } from "./dom.js";
import { EventList } from "./list.js";
import { go, route } from "./route.js";

const HOUR_MS = 3600_000;
const [EVENING, MORNING] = [18, 8];

const form = $("#filters");
const fields = form.elements;
let shownFilters = null;

export const list = new EventList($("#event-list"), "event");

export const enter = () => list.forget();

function hourOfDay(hour, daysAgo = 0) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo, hour);
}

/** The first and last moment that the filters allow. Either may be absent. */
function spanOf(filters) {
  const spans = {
    hour: [new Date(Date.now() - HOUR_MS)],
    today: [hourOfDay(0)],
    night: [hourOfDay(EVENING, 1), hourOfDay(MORNING)],
    week: [new Date(Date.now() - 7 * 24 * HOUR_MS)],
  };
  const given = ["since", "until"].map((name) => new Date(filters.get(name) ?? NaN));
  const period = filters.get("period");
  return Object.hasOwn(spans, period) ? spans[period] : given.map((d) => (isNaN(d) ? null : d));
}

function queryOf(filters) {
  const [since, until] = spanOf(filters);
  const verdicts = [...$("#verdicts").children].map((button) => button.value);
  return [
    ["kind", "alert"],
    ["kind", "missed"],
    ["camera", filters.get("camera")],
    ["mission", filters.get("mission")],
    ["verdict", verdicts.find((verdict) => verdict === filters.get("verdict"))],
    ["since", since?.toISOString()],
    ["until", until?.toISOString()],
  ].filter(([, value]) => value);
}

function setFilters(changes) {
  const { query } = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  go({ query });
}

/** As a datetime-local field holds it. */
const fieldValue = (date) =>
  date ? new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";

function showChoices(filters) {
  for (const button of $("#verdicts").children) {
    button.setAttribute("aria-pressed", button.value === (filters.get("verdict") ?? ""));
  }
  const [since, until] = spanOf(filters);
  fields.period.value = filters.get("period") ?? (since || until ? "custom" : "");
  $("#custom-period").hidden = fields.period.value !== "custom";
  for (const [field, date] of [[fields.since, since], [fields.until, until]]) {
    if (field !== document.activeElement) field.value = fieldValue(date);
  }
}

function showCounts(counts, filters, cameras) {
  const all = Object.values(counts.verdict).reduce((sum, n) => sum + n, 0);
  for (const button of $("#verdicts").children) {
    const n = button.value ? (counts.verdict[button.value] ?? 0) : all;
    setText($("b", button), n.toLocaleString());
  }
  for (const [facet, known] of [["camera", cameras], ["mission", []]]) {
    const [chosen, found] = [filters.get(facet) ?? "", new Map(Object.entries(counts[facet]))];
    const names = [...new Set([...known, ...found.keys(), chosen])].filter(Boolean).sort();
    const textOf = (name) => `${name} (${(found.get(name) ?? 0).toLocaleString()})`;
    const options = names.map((name) => [name, textOf(name)]);
    showOptions(fields[facet], [["", `All ${facet}s`], ...options], chosen);
  }
}

export async function refresh(status) {
  showStrip(status);
  const filters = route().query;
  const key = String(filters);
  if (key !== shownFilters) showChoices(filters);
  shownFilters = key;
  const emptyText = key ? "No events match these filters." : "No events yet.";
  const answer = await list.refresh(key, queryOf(filters), emptyText);
  if (answer) showCounts(answer.counts, filters, status.cameras.map((camera) => camera.name));
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target: { name, value } }) => {
  if (name === "period") setFilters({ period: value, since: null, until: null });
  else if (name === "camera" || name === "mission") setFilters({ [name]: value });
  else setFilters({ [name]: value && new Date(value).toISOString() });
};
for (const button of $("#verdicts").children) {
  button.onclick = () => {
    list.forget();
    setFilters({ verdict: button.value });
  };
}
