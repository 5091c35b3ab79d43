// Starts the console: follows the address, and asks the box for news once a second.

import { ApiError, get, token } from "./api.js";
import * as cameras from "./cameras.js";
import { $, sleep, toast } from "./dom.js";
import * as events from "./events.js";
import * as header from "./header.js";
import * as history from "./history.js";
import * as player from "./player.js";
import { route } from "./route.js";
import { askForToken, takeTokenFromLink } from "./signin.js";
import * as teach from "./teach.js";

const POLL_MS = 1000;

// A view has `refresh(status, summary)`. It may have `enter()`, and a `list` for the player.
const VIEWS = { events, cameras, teach, history };
let latest = null;

const viewName = () => (Object.hasOwn(VIEWS, route().view) ? route().view : "events");

function onFailure(error) {
  if (!(error instanceof ApiError)) reportError(error);
  else if (error.status === 401) askForToken();
  else header.showFailure(error);
}

/** A box that refuses one view's request is still in contact. */
function onViewFailure(error) {
  if (error.status && error.status !== 401) toast(error.message, true);
  else onFailure(error);
}

async function poll() {
  if (!token.get()) return askForToken();
  latest = await Promise.all([
    get("status", viewName() === "cameras" ? null : { brief: 1 }),
    get("summary", { after: header.seen() }),
  ]);
  $("#sign-in").close();
  header.show(...latest);
  if (document.hidden) return;
  await Promise.all([VIEWS[viewName()].refresh(...latest), player.refresh()]).catch(onViewFailure);
}

async function navigate() {
  takeTokenFromLink();
  const name = viewName();
  if ($(`#${name}`).hidden) {
    VIEWS[name].enter?.();
    scrollTo(0, 0);
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.dataset.view === name);
    $(`#${link.dataset.view}`).hidden = link.dataset.view !== name;
  }
  await Promise.all([
    player.show(route().event, VIEWS[name].list),
    latest && VIEWS[name].refresh(...latest),
  ]);
}

addEventListener("hashchange", () => navigate().catch(onViewFailure));
navigate().catch(onViewFailure);
for (;;) {
  await poll().catch(onFailure);
  await sleep(POLL_MS);
}
