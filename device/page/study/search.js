// The box that takes all typing outside the other boxes. It changes nothing until an offer is chosen.

import { byId, element, fill } from "../dom.js";
import { capitalised, isRaised } from "../words.js";
import { bare, described, groupOf, withWords, wordIn } from "./occurrences.js";
import { readings } from "./query.js";

/** @typedef {{label: string, note?: string, choose: () => void}} Offer */

const MAX_READINGS = 7;

export class Search {
  #box = byId("search", HTMLInputElement);
  #highlighted = 0;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./findings.js").Findings} findings
   * @param {import("./typing.js").Typing} typing
   * @param {import("./placing.js").Placing} placing
   */
  constructor(session, findings, typing, placing) {
    this.findings = findings;
    this.typing = typing;
    this.placing = placing;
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

  focus() {
    this.#box.focus();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const [offers, step] = [this.#offers, { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (step && offers.length > 0) this.#highlighted = (this.#highlighted + step + offers.length) % offers.length;
    else if (event.key === "Enter" || event.key === "Escape")
      this.#close(event.key === "Enter" ? this.#highlighted : -1);
    else return;
    event.preventDefault();
    this.#render();
  }

  /** @param {number} chosen */
  #close(chosen) {
    const offer = this.#offers[chosen];
    this.#box.value = "";
    this.#box.blur();
    this.findings.session.tell("");
    offer?.choose();
  }

  /**
   * Where the words disagree with what is there, they may correct it or be one more of the same finding.
   * @param {import("./query.js").Reading} reading
   * @returns {Offer[]}
   */
  #offersFor({ kind, state, words: typed }) {
    const { findings, placing } = this;
    const row = findings.find(kind.id);
    if (!row) return [];
    const words = state === "absent" ? typed : [...typed, ...placing.wordsFor(kind, typed)];
    const offer = (/** @type {Occurrence[]} */ occurrences, /** @type {number} */ at, note = "") => ({
      label: capitalised(described(kind, [occurrences[at]])),
      note: [note, words.length > typed.length && "from the image"].filter(Boolean).join(", "),
      choose() {
        findings.set(kind.id, occurrences);
        findings.select(kind.id, at, state !== "absent" && words.length === typed.length);
        placing.clear();
      },
    });
    if (state === "absent")
      return [offer([words.length > 0 ? withWords(kind, row.occurrences[0], words) : bare(state)], 0)];
    const merged = (/** @type {Occurrence} */ old) => ({ ...withWords(kind, old, words), ...(state && { state }) });
    if (!isRaised(row.state)) return [offer([merged(bare("present"))], 0)];

    const { occurrences } = row;
    const identifying = words.filter((word) => groupOf(kind, word)?.locates);
    const fits = (/** @type {Occurrence} */ old) =>
      identifying.every((word) => (wordIn(kind, old, groupOf(kind, word)) ?? word) === word);
    const current = findings.selected?.id === kind.id ? findings.selected.at : 0;
    const fitting = fits(occurrences[current]) ? current : occurrences.findIndex(fits);
    const at = fitting < 0 ? current : fitting;
    const changed = offer(occurrences.with(at, merged(occurrences[at])), at, fitting < 0 ? "instead" : "");
    const added = offer([...occurrences, merged(bare("present"))], occurrences.length, "as well");
    // A reader corrects the model's proposal, but adds to their own.
    return fitting < 0 && row.edited ? [added, changed] : [changed, added];
  }

  /** @returns {Offer[]} */
  get #offers() {
    const { text, findings, typing } = this;
    if (!text) return [];
    const found = readings(text, findings.session.kinds, findings.selected?.id).slice(0, MAX_READINGS);
    const prose = { label: `“${text}”`, note: "as your own text", choose: () => typing.goOnWith(text) };
    return [...found.flatMap((reading) => this.#offersFor(reading)), prose];
  }

  #render() {
    if (!this.findings.isEditable && this.text) {
      this.typing.add(this.text);
      this.#box.value = "";
    }
    this.#box.disabled = !this.findings.isEditable;
    const offers = this.#box === document.activeElement ? this.#offers : [];
    const option = (/** @type {Offer} */ { label, note }, /** @type {number} */ at) => {
      const made = element("li", "", label, note && element("small", "note", note));
      made.addEventListener("click", () => this.#close(at));
      return Object.assign(made, { id: `offer-${at}`, role: "option", ariaSelected: String(at === this.#highlighted) });
    };
    fill("offers", ...offers.map(option));
    this.#box.ariaExpanded = String(offers.length > 0);
    this.#box.setAttribute("aria-activedescendant", offers.length > 0 ? `offer-${this.#highlighted}` : "");
  }
}
