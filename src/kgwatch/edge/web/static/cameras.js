// The Cameras view, and the strip of small pictures above the events.

import { getBlob } from "./api.js";
import {
  $, drawLine, setTag, setText, setTexts, showBlob, showLines, showList,
} from "./dom.js";
import { capitalized, count, digits, duration, localTime, sentence } from "./format.js";
import { problemsOf } from "./header.js";
import { address } from "./route.js";

const CHART_S = 300;
const STATE_TAGS = {
  streaming: ["Watching", "good"],
  poor: ["Poor picture", "warn"],
  off_duty: ["Off duty"],
  ended: ["Ended"],
};
const SCORED = ["streaming", "poor"];
const loading = new WeakSet();

const stateTag = ({ state }) => STATE_TAGS[state] ?? [capitalized(state), "warn"];

const tagOf = (camera) => (camera.alerting ? ["Alert", "bad"] : stateTag(camera));

async function refreshPicture(image, camera) {
  const { top, bottom, left, right } = image.parentElement.getBoundingClientRect();
  const outOfSight = top > innerHeight || bottom < 0 || left > innerWidth || right < 0;
  if (outOfSight || loading.has(image)) return;
  loading.add(image);
  // A camera with no picture says why in its own place, and so does a box that is down.
  await getBlob("api/picture", { camera: camera.name })
    .then((blob) => showBlob(image, blob), () => {});
  loading.delete(image);
}

function drawAreas(svg, camera) {
  const polygons = (className, areas) =>
    areas.map((corners) => {
      const polygon = document.createElementNS(svg.namespaceURI, "polygon");
      polygon.setAttribute("points", corners.join(" "));
      polygon.classList.add(className);
      return polygon;
    });
  svg.replaceChildren(...polygons("zone", camera.zones), ...polygons("mask", camera.masks));
}

function drawChart(node, timeline) {
  const now = timeline.at(-1)?.[0] ?? 0;
  const recent = timeline.filter(([time]) => time >= now - CHART_S);
  const span = Math.max(30, now - (recent[0]?.[0] ?? 0));
  const top = Math.max(...recent.flatMap((point) => point.slice(1)));
  for (const [selector, column] of [[".scores", 1], [".threshold", 2]]) {
    drawLine($(selector, node), recent.map((p) => [1 - (now - p[0]) / span, p[column]]), top);
  }
}

function trouble(camera) {
  if (["streaming", "off_duty"].includes(camera.state)) return "";
  const since = camera.since ? ` since ${localTime(camera.since)}` : "";
  return `${stateTag(camera)[0]}${since}\n${camera.problem ? sentence(camera.problem) : ""}`;
}

function basis(camera, status) {
  const footage = [[camera.site_hours, "this camera"], [status.bundle_hours, "training"]]
    .filter(([hours]) => hours)
    .map(([hours, origin]) => `${duration(hours * 3600)} from ${origin}`);
  return (
    `The threshold rests on ${footage.join(" and ") || "no footage yet"}.` +
    (camera.capped ? " It alerts more often than asked: dismiss false events to raise it." : "") +
    (camera.lag_s >= 1 ? ` Scoring lags by ${duration(camera.lag_s)}.` : "") +
    (camera.dropped ? ` ${count(camera.dropped, "sample")} dropped to stay live.` : "")
  );
}

function fillCard(node, camera, status) {
  const live = SCORED.includes(camera.state) && camera.score !== null;
  const watches = camera.state === "off_duty" ? "No events now. In its hours it watches" : "Watches";
  setTexts(node, {
    name: camera.name,
    missions: `${watches} for ${camera.missions.join(", ")}`,
    notice: trouble(camera),
    figures: live ? `Score ${digits(camera.score)} · threshold ${digits(camera.threshold)}` : "",
    basis: basis(camera, status),
  });
  setTag($(".state", node), tagOf(camera));
  $(".live", node).hidden = !live;
  $(".its-events", node).href = address({ view: "events", query: { camera: camera.name } });
  $(".its-footage", node).href = address({ view: "teach", query: { camera: camera.name } });
  const image = $("img", node);
  image.onload = () => node.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  drawAreas($(".areas", node), camera);
  drawChart(node, camera.timeline);
}

function fillTile(node, camera) {
  setText($(".name", node), camera.name);
  setTag($(".state", node), tagOf(camera));
  node.dataset.tone = $(".state", node).dataset.tone;
}

function showCameras(container, templateId, cameras, fill) {
  showList(container, templateId, cameras, (camera) => camera.name, fill);
  cameras.forEach((camera, index) => refreshPicture($("img", container.children[index]), camera));
}

export function showStrip(status) {
  showCameras($("#camera-strip"), "#tile-template", status.cameras, fillTile);
}

export function refresh(status, summary) {
  showLines($("#problems"), problemsOf(status, summary));
  showCameras($("#camera-grid"), "#camera-template", status.cameras, (node, camera) =>
    fillCard(node, camera, status),
  );
  setText(
    $("#about"),
    `Bundle ${status.bundle} · graph version ${status.graph_version} · ` +
      `${status.adapts ? "adapting" : "not adapting"} · ` +
      `${count(status.false_alerts_per_hour, "false alert")} allowed per camera and hour · ` +
      `${count(summary.unsynced, "verdict")} not yet synced`,
  );
}
