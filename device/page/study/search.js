// The box that takes all typing outside the other boxes. The node says what the words could mean, and nothing changes
// until an offer is chosen.

import { Failure, json } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { capitalised } from "../words.js";

export class Search {
  #box = byId("search", HTMLInputElement);
  #highlighted = 0;
  /** The latest answer, and what it answers. */
  #shown = { text: "", context: "", offers: /** @type {Offer[]} */ ([]) };
  #isAsking = false;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./selection.js").Selection} selection
   */
  constructor(session, outbox, selection) {
    this.session = session;
    this.outbox = outbox;
    this.selection = selection;
    this.#box.addEventListener("input", () => {
      this.#highlighted = 0;
      this.#render();
    });
    this.#box.addEventListener("keydown", (event) => this.#onKey(event));
    for (const kind of ["focus", "blur"]) this.#box.addEventListener(kind, () => this.#render());
    session.subscribe(() => this.#render());
  }

  /** What is typed here, and so not in the report. */
  get text() {
    return this.#box.value.trim();
  }

  /** All that the offers depend on, but the text. */
  get #context() {
    return `${this.session.study.revision} ${this.session.study.change} ${this.selection.row?.occurrence.id}`;
  }

  focus() {
    this.#box.focus();
  }

  /**
   * @param {string} text
   * @returns {Promise<Offer[] | Failure>}
   */
  #ask(text) {
    // The page selects a question by itself, so words that name nothing, such as "as before", are not about it.
    const occurrence = this.selection.row?.occurrence;
    const body = { text, selected: occurrence && !occurrence.is_question ? occurrence.id : null };
    return json(`${this.session.path}/offers`, { method: "POST", body }).catch((failure) => failure);
  }

  /** One question at a time, however fast the typing. */
  async #catchUp() {
    const [text, context] = [this.text, this.#context];
    if (this.#isAsking || !text || (this.#shown.text === text && this.#shown.context === context)) return;
    this.#isAsking = true;
    const offers = await this.#ask(text);
    [this.#isAsking, this.#shown] = [false, { text, context, offers: offers instanceof Failure ? [] : offers }];
    this.#render();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const [{ length }, step] = [this.#shown.offers, { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (step && length > 0) this.#highlighted = (this.#highlighted + step + length) % length;
    else if (event.key === "Enter") this.#choose(this.#highlighted);
    else if (event.key === "Escape") this.#clear();
    else return;
    event.preventDefault();
    this.#render();
  }

  #clear() {
    [this.#box.value, this.#shown] = ["", { text: "", context: "", offers: [] }];
    this.#box.blur();
    this.session.tell("");
  }

  /** @param {number} at */
  #choose(at) {
    const [{ text }, shown] = [this, this.#shown];
    this.#clear();
    if (!text) return;
    this.outbox.command(async (post) => {
      // Enter may come before the offers for the whole text, or before the answer to the command before it.
      const isSeen = shown.offers[at] && shown.text === text && (at > 0 || shown.context === this.#context);
      const offers = isSeen ? shown.offers.slice(at) : await this.#ask(text);
      if (!(offers instanceof Failure)) return this.selection.raise(post, offers[0].label, offers[0].actions);
      this.#box.value = `${text} ${this.#box.value}`.trimEnd();
      this.session.tell(`“${text}” is not in the report yet. ${capitalised(offers.message)}.`);
    });
  }

  #render() {
    this.#box.disabled = !this.session.canAct && !this.text;
    const offers = this.#box === document.activeElement && this.text ? this.#shown.offers : [];
    const option = (/** @type {Offer} */ { label, note }, /** @type {number} */ at) => {
      const made = element("li", "", label, note && element("small", "note", note));
      made.addEventListener("click", () => this.#shown.text === this.text && this.#choose(at));
      return Object.assign(made, { id: `offer-${at}`, role: "option", ariaSelected: String(at === this.#highlighted) });
    };
    fill("offers", ...offers.map(option));
    this.#box.ariaExpanded = String(offers.length > 0);
    this.#box.setAttribute("aria-activedescendant", offers.length > 0 ? `offer-${this.#highlighted}` : "");
    this.#catchUp();
  }
}
