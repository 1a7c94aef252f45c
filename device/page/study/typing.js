// A person's own text. It is saved as they type, and until then also kept in the tab's storage,
// which outlasts a reload, an expired login and a node that is down.

import { Failure, UNSAVED, user } from "../api.js";
import { banner, button, byId, fill } from "../dom.js";
import { capitalised } from "../words.js";

/** @typedef {import("./session.js").Session} Session */

/** @type {Field[]} */
const FIELDS = ["findings", "impression"];
const PAUSE_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 1500;

/** @param {Field} field */
const box = (field) => byId(`typed-${field}`, HTMLTextAreaElement);

/**
 * As the node will store it.
 * @param {Field} field
 */
const text = (field) =>
  box(field)
    .value.replace(/[\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\n]/gu, " ");

/** @param {string[]} parts */
const lines = (...parts) => parts.filter((part) => part.trim()).join("\n");

export class Typing {
  addendum = byId("addendum", HTMLTextAreaElement);
  /** The stored text that the boxes were changed from. @type {Typed} */
  #base;
  /** Texts of ours that the node may have stored without its answer reaching us. @type {Typed[]} */
  #sent = [];
  #timer = 0;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.key = `${UNSAVED} text ${user.name} ${session.study.study}`;
    const { typed } = session.study;
    const kept = JSON.parse(sessionStorage.getItem(this.key) ?? "{}");
    this.#base = { ...(kept.base ?? typed) };
    this.#sent = kept.sent ?? [];
    this.addendum.value = kept.addendum ?? "";
    for (const field of FIELDS) box(field).value = (kept.typed ?? typed)[field];
    for (const area of [...FIELDS.map(box), this.addendum]) {
      area.addEventListener("input", () => this.changed());
      area.addEventListener("keydown", (event) => event.key === "Escape" && area.blur());
    }
    session.subscribe(() => this.#merge());
  }

  get #isDirty() {
    // Text that was sent and then deleted may be stored, so its deletion has to be too.
    return this.#sent.length > 0 || FIELDS.some((field) => text(field) !== this.#base[field]);
  }

  get hasUnsaved() {
    return this.#isDirty || this.addendum.value.trim() !== "";
  }

  /** The fields that were changed both here and elsewhere. */
  get #clashes() {
    return FIELDS.filter((field) => this.session.study.typed[field] !== this.#base[field]);
  }

  /** @returns {Typed} */
  get #typed() {
    return { findings: text("findings"), impression: text("impression") };
  }

  focus() {
    (this.session.isOpen ? box("findings") : this.addendum).focus();
  }

  /** @param {string} sentence */
  add(sentence) {
    const area = this.session.study.status === "signed" ? this.addendum : box("findings");
    area.value = `${area.value.trimEnd()} ${sentence}`.trimStart();
    this.changed(0);
  }

  /** @param {string} prose It was begun outside the box, and its next line belongs here too. */
  goOnWith(prose) {
    this.add(prose);
    box("findings").value += "\n";
    this.changed();
    this.focus();
  }

  /**
   * Takes a whole sentence out of the findings' text, and says whether it was there.
   * @param {string} sentence
   */
  take(sentence) {
    const parts = box("findings").value.split(/(?<=[.\n]\s*)(?=\S)/);
    const at = parts.findIndex((part) => part.trim() === sentence);
    if (at < 0 || sentence.length > byId("sentence", HTMLTextAreaElement).maxLength) return false;
    box("findings").value = parts.toSpliced(at, 1).join("");
    this.changed(0);
    return true;
  }

  changed(pause = PAUSE_MILLISECONDS) {
    const kept = { base: this.#base, sent: this.#sent, typed: this.#typed, addendum: this.addendum.value };
    if (this.hasUnsaved) sessionStorage.setItem(this.key, JSON.stringify(kept));
    else sessionStorage.removeItem(this.key);
    const { revision } = this.session.study;
    fill("saved", this.#isDirty ? "Not saved yet" : revision > 0 && `Revision ${revision}`);
    clearTimeout(this.#timer);
    if (this.#isDirty) this.#timer = setTimeout(() => this.save(), pause);
  }

  /** Whether all that is typed is then in the revision on screen. */
  async save() {
    await this.session.settled();
    if (this.#isDirty && this.#clashes.length === 0 && this.session.isOpen) {
      const change = () => {
        // A revision that came in the meantime has text that the reader has to choose about first.
        if (this.#clashes.length > 0) throw new Failure("clash", "another window has saved other text");
        if (!this.#sent.some((sent) => FIELDS.every((field) => sent[field] === text(field))))
          this.#sent.push(this.#typed);
        this.changed(RETRY_MILLISECONDS);
        return { typed: this.#typed };
      };
      const failure = await this.session.edit(change);
      if (!failure) this.#sent = [];
      if (failure?.code === "invalid") this.session.tell(`Your text is not saved. ${capitalised(failure.message)}.`);
      this.changed(failure ? RETRY_MILLISECONDS : PAUSE_MILLISECONDS);
    }
    return !this.#isDirty && this.#clashes.length === 0;
  }

  #merge() {
    const { study, isOpen } = this.session;
    const wasTyping = FIELDS.some((field) => box(field) === document.activeElement);
    for (const field of this.#clashes) {
      const stored = study.typed[field];
      const isOurs = [this.#typed, ...this.#sent].some((ours) => ours[field] === stored);
      if (!isOurs && text(field) !== this.#base[field]) continue;
      if (!isOurs) box(field).value = stored;
      this.#base[field] = stored;
    }
    if (study.status === "signed") this.#sent = [];
    if (study.status === "signed" && this.#isDirty) {
      const unsigned = FIELDS.filter((field) => text(field) !== this.#base[field]).map(text);
      this.addendum.value = lines(this.addendum.value, ...unsigned);
      this.#base = { ...study.typed };
      for (const field of FIELDS) box(field).value = study.typed[field];
      this.session.tell("The report was signed without what you had just typed. That text is now in the addendum box.");
    }
    for (const field of FIELDS) box(field).hidden = !isOpen;
    byId("addendum-form").hidden = study.status !== "signed" || !user.can_sign;
    if (wasTyping && !isOpen) this.addendum.focus();
    fill("clash", ...this.#clashes.map((field) => this.#choice(field)));
    this.changed();
  }

  /** @param {Field} field */
  #choice(field) {
    const theirs = this.session.study.typed[field];
    const choose = (/** @type {() => string} */ chosen) => () => {
      [box(field).value, this.#base[field]] = [chosen(), theirs];
      this.#merge();
    };
    return banner(
      "danger",
      `Another window has saved other text for the ${field}: “${theirs}”`,
      button(
        "Keep both",
        choose(() => lines(theirs, text(field))),
      ),
      button(
        "Keep mine",
        choose(() => text(field)),
      ),
      button(
        "Use that",
        choose(() => theirs),
      ),
    );
  }
}
