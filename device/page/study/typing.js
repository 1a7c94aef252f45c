// A box of a person's own text. It is saved as they type, and until then also kept in the tab's storage,
// which outlasts a reload, an expired login and a node that is down.

import { UNSAVED, user } from "../api.js";
import { banner, button, byId, element, fill } from "../dom.js";
import { capitalised } from "../words.js";

const PAUSE_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 1500;

export class TextBox {
  /** The stored text that the box was changed from. @type {string} */
  #base;
  /** A save that the node may have stored without its answer reaching us. @type {{key: string, text: string} | undefined} */
  #sent;
  #timer = 0;
  #clash = byId("clash").appendChild(element("div", ""));

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {"findings" | "impression" | "addendum"} section
   */
  constructor(session, outbox, section) {
    this.session = session;
    this.outbox = outbox;
    this.section = section;
    this.box = byId(`typed-${section}`, HTMLTextAreaElement);
    this.storageKey = `${UNSAVED} ${section} ${user.name} ${session.study.study}`;
    const kept = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "{}");
    [this.#base, this.#sent, this.box.value] = [kept.base ?? this.#stored, kept.sent, kept.text ?? this.#stored];
    this.box.addEventListener("input", () => this.#changed());
    this.box.addEventListener("keydown", (event) => event.key === "Escape" && this.box.blur());
    outbox.boxes.push(() => this.#saveInTurn());
    session.subscribe(() => this.#merge());
  }

  get #stored() {
    const { typed, addendum_note } = this.session.study;
    return this.section === "addendum" ? addendum_note : typed[this.section];
  }

  /** As the node will store it. */
  get #text() {
    return this.box.value.replace(/[\u2028\u2029]/g, "\n").replace(/[^\P{Cc}\n]/gu, " ");
  }

  /** Text that was sent and then deleted may be stored, so its deletion has to be too. */
  get hasUnsaved() {
    return this.#sent !== undefined || this.#text !== this.#base;
  }

  /** Whether it was changed both here and elsewhere. */
  get #clashes() {
    return !this.#sent && this.hasUnsaved && this.#stored !== this.#base;
  }

  #changed(pause = PAUSE_MILLISECONDS) {
    const kept = JSON.stringify({ base: this.#base, sent: this.#sent, text: this.#text });
    if (this.hasUnsaved) sessionStorage.setItem(this.storageKey, kept);
    else sessionStorage.removeItem(this.storageKey);
    this.box.classList.toggle("unsaved", this.hasUnsaved);
    clearTimeout(this.#timer);
    if (this.hasUnsaved) this.#timer = setTimeout(() => this.#saveInTurn(), pause);
  }

  #saveInTurn() {
    if (this.hasUnsaved) this.outbox.inTurn(() => this.#save());
  }

  async #save() {
    const { session, section } = this;
    if (!this.hasUnsaved || this.#clashes || !session.canAct) return;
    this.#sent ??= { key: session.ownKey(), text: this.#text };
    this.#changed(RETRY_MILLISECONDS);
    const { key, text } = this.#sent;
    const actions = [{ do: "text", section, text, was: this.#base }];
    const failure = await session.send("/actions", "POST", {
      revision: session.study.revision,
      key: session.ownKey(key),
      actions,
    });
    if (!failure) this.#base = text;
    if (!failure?.isUnanswered) this.#sent = undefined;
    if (failure?.code === "invalid") session.tell(`Your text is not saved. ${capitalised(failure.message)}.`);
    this.#merge();
    if (failure) this.#changed(RETRY_MILLISECONDS);
    else await this.#save();
  }

  #merge() {
    const theirs = this.#stored;
    if (!this.#sent && this.#text === theirs) this.#base = theirs;
    else if (!this.hasUnsaved) [this.box.value, this.#base] = [theirs, theirs];
    const choice = (/** @type {string} */ label, /** @type {() => string} */ chosen) =>
      button(label, () => {
        [this.box.value, this.#base] = [chosen(), theirs];
        this.#merge();
      });
    const choices = [
      choice("Keep both", () => `${theirs}\n${this.#text}`.trim()),
      choice("Keep mine", () => this.#text),
      choice("Use that", () => theirs),
    ];
    const question = `Another window has saved other text for the ${this.section}: “${theirs}”`;
    fill(this.#clash, this.#clashes && banner("danger", question, ...choices));
    this.#changed();
  }
}
