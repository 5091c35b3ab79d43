// Starts the console: follows the address, and asks the box for news once a second.

import { ApiError, get, token } from "./api.js";
import * as cameras from "./cameras.js";
import { $, sleep } from "./dom.js";
import * as events from "./events.js";
import * as header from "./header.js";
import * as history from "./history.js";
import * as player from "./player.js";
import { route } from "./route.js";
import { askForToken, takeTokenFromLink } from "./signin.js";
import * as teach from "./teach.js";

const POLL_MS = 1000;

// A view has `refresh(status, summary)`, and may have a `list` of events for the player.
const VIEWS = { events, cameras, teach, history };
let latest = null;

const viewName = () => (Object.hasOwn(VIEWS, route().view) ? route().view : "events");

async function handlingFailures(work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ApiError)) reportError(error);
    else if (error.status === 401) askForToken();
    else header.showFailure(error);
  }
}

async function poll() {
  if (!token.get()) return askForToken();
  latest = await Promise.all([get("status"), get("summary", { after: header.seen() })]);
  $("#sign-in").close();
  header.show(...latest);
  if (document.hidden) return;
  await VIEWS[viewName()].refresh(...latest);
  await player.refresh();
}

async function navigate() {
  takeTokenFromLink();
  const name = viewName();
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.dataset.view === name);
    $(`#${link.dataset.view}`).hidden = link.dataset.view !== name;
  }
  await Promise.all([
    player.show(route().event, VIEWS[name].list),
    latest && VIEWS[name].refresh(...latest),
  ]);
}

addEventListener("hashchange", () => handlingFailures(navigate));
handlingFailures(navigate);
for (;;) {
  await handlingFailures(poll);
  await sleep(POLL_MS);
}
