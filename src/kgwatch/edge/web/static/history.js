// The History view: every kept version of the graph, with its reason and its clips, and Restore.

import { get, getBlob, notSaved, post } from "./api.js";
import {
  $, setTag, setText, setTexts, showBlob, showLines, showList, showOptions, showSnapshot, toast,
} from "./dom.js";
import { capitalized, count, localTime, sentence } from "./format.js";
import { address, go, route } from "./route.js";

const RELOAD_MS = 30_000;
const ORIGINS = { installed: "installed", seeded: "taken from another box", adapted: "learned" };

let history = null;
let loadedAt = 0;
let graph = null;

export const enter = () => (loadedAt = 0);

function titleOf(step) {
  if (step.repeats) return `${count(step.repeats, "check")} changed nothing`;
  if (!step.new_version) return `Back to version ${step.version}`;
  return `Version ${step.version}, ${ORIGINS[step.kind] ?? step.kind}`;
}

function changesOf(step) {
  const groups = new Map();
  for (const { kind, mission, concept } of step.changes) {
    const heading = `${capitalized(kind)} in ${mission}`;
    groups.set(heading, [...(groups.get(heading) ?? []), `“${concept}”`]);
  }
  if (step.gained_words.length) groups.set("Words that gained most", step.gained_words);
  return [...groups].map(([heading, names]) => `${heading}: ${names.join(", ")}`);
}

async function restore(version) {
  if (!confirm(`Score with version ${version} from now on? You can return to this one.`)) return;
  try {
    await post("rollback", { version });
    toast(`Version ${version} is in force.`);
    loadedAt = 0;
  } catch (error) {
    toast(notSaved("The restore", error), true);
  }
}

function fillEvidence(node, event) {
  node.href = address({ event: event.id });
  setText($(".name", node), event.camera);
  showSnapshot($("img", node), event);
}

function fillStep(node, step) {
  const isCurrent = step.new_version && step.version === history.version;
  const hasGraph = step.new_version && step.kept;
  node.classList.toggle("card", step.new_version);
  node.classList.toggle("shown", hasGraph && step.version === graph.version);
  setTexts(node, {
    title: titleOf(step),
    when: step.time ? (step.repeats > 1 ? "The last: " : "") + localTime(step.time) : "",
    reason: sentence(step.reason),
  });
  const gone = step.new_version && !step.kept;
  setTag($(".current", node), isCurrent ? ["In force", "good"] : [gone ? "No longer kept" : ""]);
  showLines($(".changes", node), changesOf(step));
  showList($(".evidence", node), "#evidence-template", step.evidence, (e) => e.id, fillEvidence);
  Object.assign($(".restore", node), {
    hidden: !step.new_version || !step.restorable,
    onclick: () => restore(step.version),
  });
  Object.assign($(".show", node), {
    hidden: !hasGraph,
    onclick: () => {
      go({ query: { version: step.version } });
      $("#graph").scrollIntoView({ block: "nearest" });
    },
  });
}

async function showMission() {
  const [{ version, missions }, index] = [graph, $("#graph-mission").selectedIndex];
  const { changes } = missions[index];
  showLines($("#graph-changes"), changes.length ? changes : ["As it was trained."]);
  const picture = await getBlob(`api/graph/${version}/${index}.png`).catch((error) =>
    toast(error.message, true),
  );
  const isStillWanted = version === graph.version && index === $("#graph-mission").selectedIndex;
  if (isStillWanted) showBlob($("#graph-picture"), picture);
}

async function showGraph(version) {
  graph = await get("graph", { version });
  setText($("#graph-title"), `The graph of version ${version}`);
  const changed = Math.max(0, graph.missions.findIndex((mission) => mission.changes.length));
  showOptions($("#graph-mission"), graph.missions.map(({ title }, i) => [i, title]), changed);
  showMission();
}

export async function refresh(status) {
  if (status.graph_version !== history?.version || Date.now() - loadedAt > RELOAD_MS) {
    history = await get("history");
    loadedAt = Date.now();
  }
  const asked = Number(route().query.get("version"));
  const isKept = history.steps.some((step) => step.kept && step.version === asked);
  const version = isKept ? asked : history.version;
  if (version !== graph?.version) await showGraph(version);
  showList($("#steps"), "#step-template", history.steps, (step) => step.number, fillStep);
}

$("#graph-mission").onchange = showMission;
