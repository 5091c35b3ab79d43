// A list of event cards that never moves by itself: new events wait behind a button.

import { get, notSaved, post } from "./api.js";
import {
  $, fromTemplate, setTag, setText, setTexts, showList, showSnapshot, toast,
} from "./dom.js";
import { PHASE_TAGS, count, headingOf, lengthOf, phaseOf, whenOf } from "./format.js";
import { address } from "./route.js";

const PAGE = 48;

/** Sets a verdict, and never toggles it, so sending it twice does no harm. */
export const sendVerdict = (event, verdict, mission = null) =>
  post(`events/${event.id}/verdict`, { verdict, mission });

export class EventList {
  events = [];
  more = false;
  #node = fromTemplate("#list-template");
  #noun;
  #key = null;
  #query = [];
  #revision = 0; // An answer that was asked for before the last change is out of date.
  #latestAnswer;
  #loadingMore = null;
  #judging = new Set();

  constructor(container, noun) {
    this.#noun = noun;
    container.append(this.#node);
    $(".more", this.#node).onclick = () => this.loadMore().catch((e) => toast(e.message, true));
    $(".new", this.#node).onclick = () => this.showNew();
  }

  /** Start anew if `key` has changed. Returns the box's answer, unless that is out of date. */
  async refresh(key, query, emptyText) {
    const revision = ++this.#revision;
    const answer = await get("events", [...query, ["limit", PAGE]]);
    if (revision !== this.#revision) return null;
    this.#latestAnswer = answer;
    if (key !== this.#key || !this.events.length) {
      [this.#key, this.#query] = [key, query];
      [this.events, this.more] = [answer.events, answer.more];
    } else {
      const fresh = new Map(answer.events.map((event) => [event.id, event]));
      this.events = this.events.map((event) => fresh.get(event.id) ?? event);
    }
    this.#draw();
    setTexts(this.#node, { total: count(answer.total, this.#noun), empty: emptyText });
    return answer;
  }

  loadMore() {
    const [key, before] = [this.#key, this.events.at(-1).number];
    this.#loadingMore ??= get("events", [...this.#query, ["limit", PAGE], ["before", before]])
      .then(({ events, more }) => {
        if (key !== this.#key || before !== this.events.at(-1)?.number) return;
        [this.events, this.more] = [[...this.events, ...events], more];
        this.#draw();
      })
      .finally(() => (this.#loadingMore = null));
    return this.#loadingMore;
  }

  /** Take in a newer state of one event. It keeps its place, even if the filters now exclude it. */
  update(changed) {
    this.#revision++;
    this.events = this.events.map((event) => (event.id === changed.id ? changed : event));
    this.#draw();
  }

  /** The next refresh starts from the top. */
  forget() {
    this.#key = null;
  }

  /** Returns whether any were waiting. */
  showNew() {
    const waiting = this.#waiting;
    // After a whole page of them, there may be more in between.
    if (waiting.length === PAGE) [this.events, this.more] = [waiting, this.#latestAnswer.more];
    else this.events = [...waiting, ...this.events];
    this.#draw();
    return waiting.length > 0;
  }

  get #waiting() {
    return (this.#latestAnswer?.events ?? []).filter((e) => e.number > this.events[0].number);
  }

  #draw() {
    const fill = (node, event) => this.#fill(node, event);
    showList($(".cards", this.#node), "#event-template", this.events, (event) => event.id, fill);
    $(".empty", this.#node).hidden = this.events.length > 0;
    $(".more", this.#node).hidden = !this.more;
    const waiting = this.#waiting.length;
    $(".new", this.#node).hidden = !waiting;
    setText($(".new", this.#node), `Show ${waiting}${waiting === PAGE ? "+" : ""} new`);
  }

  #fill(node, event) {
    Object.assign(node.dataset, { verdict: event.verdict, phase: phaseOf(event) });
    setTexts(node, {
      title: headingOf(event),
      when: whenOf(event),
      length: lengthOf(event),
      concepts: event.concepts.join(" → "),
      confirm: event.verdict === true ? "Confirmed" : "Confirm",
      dismiss: event.verdict === false ? "Dismissed" : "Dismiss",
    });
    setTag($(".phase", node), PHASE_TAGS[phaseOf(event)]);
    showSnapshot($("img", node), event);
    Object.assign($(".open", node), { href: address({ event: event.id }), title: event.title });
    for (const [selector, verdict] of [[".confirm", true], [".dismiss", false]]) {
      const button = $(selector, node);
      button.disabled = this.#judging.has(event.id);
      button.setAttribute("aria-pressed", event.verdict === verdict);
      button.onclick = () => this.#judge(event, verdict);
    }
  }

  async #judge(event, verdict) {
    this.#judging.add(event.id);
    this.#draw();
    try {
      this.update(await sendVerdict(event, verdict, verdict ? event.verdict_mission : null));
    } catch (error) {
      toast(notSaved("The verdict", error), true);
    }
    this.#judging.delete(event.id);
    this.#draw();
  }
}
