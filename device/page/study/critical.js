// The part of the signing dialog that marks a result as critical, and says who was told. The node keeps both.

import { byId, fill } from "../dom.js";
import { capitalised } from "../words.js";

const PAUSE_MILLISECONDS = 800;

/** @param {Date} moment As a `datetime-local` box has it. */
const localTime = (moment) =>
  new Date(moment.getTime() - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);

export class CriticalResult {
  #marked = byId("critical", HTMLInputElement);
  #whom = byId("told", HTMLInputElement);
  #at = byId("told-at", HTMLInputElement);
  /** The reader has typed in a box since it was last filled. */
  #isTyped = false;
  /** The timer of what is typed and not sent yet. It is sent after a pause, so that the dialog shows it. */
  #pause = 0;
  /** Ticks that the node has not answered yet. */
  #ticks = 0;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   */
  constructor(session, outbox) {
    this.session = session;
    this.outbox = outbox;
    this.#marked.addEventListener("change", () => {
      const marked = this.#marked.checked;
      this.#ticks++;
      outbox.inTurn(async (post) => {
        await post(marked ? "a critical result" : "no critical result", { do: "critical", marked });
        this.#ticks--;
        this.render();
      });
      this.render();
      if (marked) this.#whom.focus();
    });
    byId("telling").addEventListener("input", () => {
      this.#isTyped = true;
      clearTimeout(this.#pause);
      this.#pause = setTimeout(() => this.#send(), PAUSE_MILLISECONDS);
    });
  }

  #send() {
    const [whom, at] = [this.#whom.value.trim(), new Date(this.#at.value).getTime()];
    clearTimeout(this.#pause);
    if (this.#pause && this.#marked.checked)
      this.outbox.inTurn((post) => post(`told to ${whom}`, { do: "told", whom, at }));
    this.#pause = 0;
  }

  /** When the dialog closes, by whichever way. */
  handIn() {
    this.#send();
    this.#isTyped = false;
  }

  render() {
    const { critical, critical_because, told } = this.session.study;
    if (this.#ticks === 0) this.#marked.checked = critical;
    if (!this.#isTyped)
      [this.#whom.value, this.#at.value] = [told?.whom ?? "", localTime(new Date(told?.at ?? Date.now()))];
    byId("telling").hidden = !this.#marked.checked;
    fill("critical-because", critical && critical_because && `${capitalised(critical_because)}.`);
  }
}
