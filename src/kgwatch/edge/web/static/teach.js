// The Teach view: the box's questions, and marking an incident that it missed.

import { get, getBlob, notSaved, post } from "./api.js";
import { $, drawLine, setText, showBlob, showOptions, sleep, toast } from "./dom.js";
import { duration, localTime } from "./format.js";
import { EventList } from "./list.js";
import { loadMissions } from "./player.js";
import { address, go, route } from "./route.js";

const SAMPLE_MS = 500;
const JUMP = 5000 / SAMPLE_MS;

const form = $("#missed");
const fields = form.elements;
let samples = []; // [time, score] pairs
let shownCamera = null;
let fetching = false;
let playing = false;

export const list = new EventList($("#question-list"), "question");

const chosenTime = () => samples[fields.position.valueAsNumber]?.[0];

/** One request at a time, however fast the slider moves, and the last is for where it stopped. */
async function showPicture() {
  const time = chosenTime();
  if (!time) return;
  const age = (new Date(samples.at(-1)[0]) - new Date(time)) / 1000;
  fields.time.value = `${localTime(time)} (−${duration(age)})`;
  if (fetching) return;
  fetching = true;
  try {
    showBlob($("img", form), await getBlob("api/picture", { camera: shownCamera, time }));
    setText($(".notice", form), "");
  } catch (error) {
    setText($(".notice", form), error.message);
  }
  fetching = false;
  if (time !== chosenTime()) await showPicture();
}

function move(steps) {
  fields.position.valueAsNumber += steps;
  return showPicture();
}

function setPlaying(on) {
  playing = on;
  setText(fields.play, on ? "Pause" : "Play");
}

async function play() {
  setPlaying(true);
  fields.play.onclick = () => setPlaying(false);
  while (playing && form.offsetParent && fields.position.valueAsNumber < samples.length - 1) {
    await Promise.all([move(1), sleep(SAMPLE_MS)]);
  }
  setPlaying(false);
  fields.play.onclick = play;
}

async function loadFootage(camera) {
  const answer = await get("recent", { camera });
  [samples, shownCamera] = [answer.samples, camera];
  const last = Math.max(0, samples.length - 1);
  Object.assign(fields.position, { max: last, value: Math.max(0, last - 2 * JUMP) });
  fields.save.disabled = !samples.length;
  const scores = samples.map(([, score], index) => [index / (last || 1), score]);
  drawLine($(".scores", form), scores, Math.max(...scores.map(([, score]) => score)));
  if (samples.length) return showPicture();
  showBlob($("img", form), null);
  fields.time.value = "";
  setText($(".notice", form), "There is no recent footage from this camera.");
}

function showQuestions(answered) {
  const link = $("#other-questions");
  setText(link, answered ? "Open questions" : "Answered questions");
  link.href = address({ event: null, query: answered ? {} : { answered: 1 } });
  const verdicts = answered ? ["confirmed", "dismissed"] : ["unreviewed"];
  const query = [["kind", "question"], ...verdicts.map((verdict) => ["verdict", verdict])];
  return list.refresh(answered, query, answered ? "None is answered yet." : "No open questions.");
}

export function enter() {
  shownCamera = null;
  list.forget();
}

export async function refresh(status) {
  const names = status.cameras.map((camera) => camera.name);
  const live = status.cameras.find((camera) => camera.up)?.name;
  const choices = [route().query.get("camera"), samples.length && shownCamera, live, names[0]];
  const camera = choices.find((name) => names.includes(name));
  showOptions(fields.camera, names.map((name) => [name, name]), camera);
  await showQuestions(route().query.has("answered"));
  if (camera !== shownCamera || !samples.length) {
    await Promise.all([loadFootage(camera), loadMissions()]);
    if (route().query.has("camera") && samples.length) form.scrollIntoView({ block: "nearest" });
  }
}

form.onsubmit = async (event) => {
  event.preventDefault();
  setPlaying(false);
  fields.save.disabled = true;
  const start = new Date(chosenTime());
  const end = new Date(start.getTime() + 1000 * fields.seconds.value);
  try {
    const body = { camera: shownCamera, mission: fields.mission.value, start, end };
    go({ event: (await post("missed", body)).id });
    fields.mission.value = "";
  } catch (error) {
    toast(notSaved("The incident", error), true);
  }
  fields.save.disabled = false;
};
fields.camera.onchange = () => go({ query: { camera: fields.camera.value } });
fields.reload.onclick = () => loadFootage(shownCamera).catch((e) => toast(e.message, true));
fields.position.oninput = showPicture;
fields.back.onclick = () => move(-JUMP);
fields.forward.onclick = () => move(JUMP);
fields.play.onclick = play;
