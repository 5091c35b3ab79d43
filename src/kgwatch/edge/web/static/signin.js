// Getting the box's token: from the link that `watch` prints, or from a form.

import { get, token } from "./api.js";
import { $, setText } from "./dom.js";

const dialog = $("#sign-in");

/** The token is in the fragment, which no server or proxy sees, and leaves the address at once. */
export function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return;
  token.set(given);
  history.replaceState(null, "", "#/events");
}

export function askForToken() {
  if (dialog.open) return;
  const refusal = "The box does not accept this browser's token. It may have been changed.";
  setText($(".error", dialog), token.get() ? refusal : "");
  dialog.showModal();
}

dialog.oncancel = (event) => event.preventDefault();

$("form", dialog).onsubmit = async (event) => {
  event.preventDefault();
  token.set(event.target.elements.token.value.trim().replace(/.*#token=/, ""));
  try {
    await get("status");
    location.reload();
  } catch (error) {
    setText($(".error", dialog), error.message);
  }
};

$("#sign-out").onclick = () => {
  token.clear();
  location.reload();
};
