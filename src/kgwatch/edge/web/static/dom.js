// Names and phrases come from users and from language models: they only ever become textContent.

const TOAST_MS = 4000;
const FAILURE_TOAST_MS = 12000;
let toastTimer;

export const $ = (selector, within = document) => within.querySelector(selector);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

/** Text that has not changed is left alone, so that it stays selected and is not read out again. */
export function setText(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

/** `texts` holds the text for each class name. */
export function setTexts(node, texts) {
  for (const [name, text] of Object.entries(texts)) setText($(`.${name}`, node), text);
}

export function setTag(node, [text, tone = ""]) {
  setText(node, text);
  node.dataset.tone = tone;
}

export function showLines(list, lines) {
  if (list.textContent === lines.join("")) return;
  list.replaceChildren(
    ...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
}

/** Elements are kept from one call to the next, so focus stays and a click finds its target. */
export function showList(container, templateId, items, keyOf, fill) {
  const existing = new Map([...container.children].map((node) => [node.dataset.key, node]));
  items.forEach((item, index) => {
    const key = String(keyOf(item));
    const node = existing.get(key) ?? fromTemplate(templateId);
    node.dataset.key = key;
    fill(node, item);
    if (container.children[index] !== node) container.insertBefore(node, container.children[index]);
  });
  while (container.children.length > items.length) container.lastElementChild.remove();
}

/** `options` are [value, text] pairs. Texts are updated in place: the menu may be open. */
export function showOptions(select, options, chosen) {
  const same = JSON.stringify([...select.options].map((o) => o.value)) ===
    JSON.stringify(options.map(([value]) => String(value)));
  if (same) options.forEach(([, text], index) => setText(select.options[index], text));
  else select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (select.value !== String(chosen)) select.value = chosen;
}

/** Show a blob in an image or a video, or nothing for `null`, and free the one before. */
export function showBlob(node, blob) {
  URL.revokeObjectURL(node.src);
  if (blob) node.src = URL.createObjectURL(blob);
  else node.removeAttribute("src");
  node.hidden = !blob;
}

export function showSnapshot(image, event) {
  const source = event.snapshot_url && `${event.snapshot_url}&peak=${event.peak_score}`;
  if (!source) image.hidden = true;
  else if (image.getAttribute("src") !== source) {
    Object.assign(image, { src: source, hidden: false, onerror: () => (image.hidden = true) });
  }
}

/** `points` are [x from 0 to 1, value] pairs, for an SVG of 100 by 100. */
export function drawLine(polyline, points, top) {
  const scaled = points.map(([x, value]) => `${100 * x},${96 - (92 * value) / (top || 1)}`);
  polyline.setAttribute("points", scaled.join(" "));
}

export function toast(text, failure = false) {
  const node = Object.assign($("#toast"), { textContent: text, hidden: false });
  node.classList.toggle("failure", failure);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), failure ? FAILURE_TOAST_MS : TOAST_MS);
}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
