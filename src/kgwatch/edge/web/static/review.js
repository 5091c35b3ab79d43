// Names and phrases come from users and from language models: they only ever become textContent.

const REFRESH_MS = 1000;
const GRAPH_REFRESH_MS = 15000;
const TIMELINE_S = 300;

const $ = (selector, within = document) => within.querySelector(selector);
const localTime = (iso) => new Date(iso).toLocaleString();
const digits = (score) => (score === null ? "none" : score.toPrecision(3));
let page = 0;
let graph = null;
let graphLoadedAt = 0;

async function api(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), options);
  if (response.ok) return response.json();
  throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
}

async function act(path, body) {
  await api(path, body).catch((error) => alert(error.message));
  graphLoadedAt = 0;
  await refresh();
}

// Elements are kept from one refresh to the next, so focus stays and a click finds its target.
function showList(container, templateId, items, keyOf, fill) {
  const existing = new Map([...container.children].map((node) => [node.dataset.key, node]));
  items.forEach((item, index) => {
    const key = String(keyOf(item));
    const node = existing.get(key) ?? $(templateId).content.firstElementChild.cloneNode(true);
    node.dataset.key = key;
    fill(node, item);
    if (container.children[index] !== node) container.insertBefore(node, container.children[index]);
  });
  while (container.children.length > items.length) container.lastElementChild.remove();
}

function setTexts(node, texts) {
  for (const [name, text] of Object.entries(texts)) $(`.${name}`, node).textContent = text;
}

function showLines(list, lines) {
  list.replaceChildren(
    ...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
}

function showHealth(problems) {
  $("#health").textContent = problems.length ? "needs attention" : "healthy";
  $("#health").classList.toggle("good", !problems.length);
  if ($("#problems").textContent !== problems.join("")) showLines($("#problems"), problems);
}

function footage(hours) {
  if (hours >= 1) return `${hours.toFixed(1)} h`;
  return hours >= 1 / 30 ? `${Math.round(hours * 60)} min` : `${Math.round(hours * 3600)} s`;
}

function drawTimeline(node, timeline) {
  const now = timeline.at(-1)?.[0] ?? 0;
  const recent = timeline.filter(([time]) => time >= now - TIMELINE_S);
  const span = Math.max(30, now - (recent[0]?.[0] ?? 0));
  const top = Math.max(...recent.flatMap((point) => point.slice(1)));
  const line = (column) =>
    recent.map((p) => `${300 * (1 - (now - p[0]) / span)},${58 - (54 * p[column]) / top}`).join(" ");
  $(".scores", node).setAttribute("points", line(1));
  $(".threshold", node).setAttribute("points", line(2));
}

function showStatus(status) {
  $("#summary").textContent =
    `Bundle ${status.bundle} · graph version ${status.graph_version} · ` +
    `${status.adapts ? "adapting" : "not adapting"} · ` +
    `false alerts per camera-hour: ${status.false_alerts_per_hour}`;
  showHealth(status.problems);
  showList($("#cameras"), "#camera-template", status.cameras, (c) => c.name, (node, camera) => {
    const own = camera.site_hours ? `${footage(camera.site_hours)} from this camera and ` : "";
    setTexts(node, {
      name: camera.name,
      state: camera.alerting ? "alert" : camera.state,
      figures: `Score ${digits(camera.score)} · threshold ${digits(camera.threshold)}`,
      load: `Lag ${camera.lag_s.toFixed(1)} s · ${camera.dropped} glimpses dropped`,
      basis:
        `The threshold rests on ${own}${footage(status.bundle_hours)} from training.` +
        (camera.capped ? " It alerts more often than asked: dismiss false events to raise it." : ""),
    });
    const well = !camera.alerting && ["streaming", "ended"].includes(camera.state);
    $(".state", node).classList.toggle("good", well);
    drawTimeline(node, camera.timeline);
  });
}

function fillEvent(node, event) {
  const open = event.type !== "end";
  const length = open ? "going on" : `${Math.max(1, Math.round(event.end_s - event.start_s))} s`;
  node.classList.toggle("open", open);
  setTexts(node, {
    title: event.title,
    when: `${event.camera} · ${localTime(event.time)} · ${length}`,
    concepts: event.concepts.join(" → "),
    figures: `Peak ${digits(event.peak_score)} · graph version ${event.graph_version}`,
  });
  const snapshot = $(".snapshot", node);
  const source = `${event.snapshot}?${event.sequence}`;
  snapshot.hidden = !event.snapshot;
  if (event.snapshot && snapshot.getAttribute("src") !== source) snapshot.src = source;
  for (const [selector, verdict] of [[".confirm", true], [".dismiss", false]]) {
    const chosen = event.verdict === verdict;
    $(selector, node).setAttribute("aria-pressed", chosen);
    $(selector, node).onclick = () =>
      act(`events/${event.id}/verdict`, { verdict: chosen ? null : verdict });
  }
  $(".play", node).hidden = !event.clip;
  $(".play", node).onclick = () => {
    Object.assign($("video"), { autoplay: true, src: event.clip });
    $("#player").showModal();
  };
}

function showEvents({ events, more }) {
  showList($("#events"), "#event-template", events, (event) => event.id, fillEvent);
  $("#no-events").hidden = events.length > 0;
  $("#newer").hidden = page === 0;
  $("#older").hidden = !more;
}

function restore(version) {
  const question = `Go to graph version ${version}? What is undone will not be learned again.`;
  if (confirm(question)) act("rollback", { version });
}

function showMission() {
  const index = $("#mission").selectedIndex;
  const { changes } = graph.missions[index];
  $("#picture").src = $("#picture-link").href = `api/graph/${graph.version}/${index}.png`;
  showLines($("#changes"), changes.length ? changes : ["As it was trained."]);
}

function showGraph(loaded) {
  const isNew = loaded.version !== graph?.version;
  graph = loaded;
  graphLoadedAt = performance.now();
  if (isNew) {
    $("#mission").replaceChildren(...graph.missions.map((mission) => new Option(mission.title)));
    $("#mission").selectedIndex = Math.max(0, graph.missions.findIndex((m) => m.changes.length));
    showMission();
  }
  $("#rollback").hidden = graph.parent === null;
  $("#rollback").textContent = `Roll back to version ${graph.parent}`;
  showList($("#history"), "#step-template", graph.history, (step) => step.number, (node, step) => {
    setTexts(node, { when: localTime(step.time), text: step.text });
    $(".restore", node).hidden = !step.restorable;
    $(".restore", node).onclick = () => restore(step.version);
  });
}

async function refresh() {
  try {
    const status = await api("status");
    showStatus(status);
    showEvents(await api(`events?page=${page}`));
    const stale = !graphLoadedAt || performance.now() - graphLoadedAt > GRAPH_REFRESH_MS;
    if (stale || status.graph_version !== graph.version) showGraph(await api("graph"));
  } catch (error) {
    showHealth([`The box does not answer, so this page is out of date: ${error.message}`]);
  }
}

function turnPage(step) {
  page += step;
  refresh();
}

$("#mission").onchange = showMission;
$("#rollback").onclick = () => restore(graph.parent);
$("#newer").onclick = () => turnPage(-1);
$("#older").onclick = () => turnPage(1);
$("#player").onclose = () => $("video").pause();
for (;;) {
  await refresh();
  await new Promise((wake) => setTimeout(wake, REFRESH_MS));
}
