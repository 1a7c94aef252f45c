// What is being added to a signed report: its text, corrected findings, and where the two disagree.

import { json } from "../api.js";
import { banner, button, element, fill } from "../dom.js";
import { capitalised } from "../words.js";
import { showChecks } from "./report.js";

const PAUSE_MILLISECONDS = 400;

export class Addendum {
  #timer = 0;
  #previewed = "";

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./findings.js").Findings} findings
   * @param {import("./typing.js").Typing} typing
   */
  constructor(session, outbox, findings, typing) {
    this.session = session;
    this.outbox = outbox;
    this.findings = findings;
    this.typing = typing;
    typing.addendum.addEventListener("input", () => this.#render());
    session.subscribe(() => this.#render());
  }

  /** @returns {NewAddendum} */
  get content() {
    const { revision, images } = this.session.study;
    const set = this.outbox.corrections.flatMap(({ change }) => change.set ?? []);
    return { revision, images: images.map(({ id }) => id), text: this.typing.addendum.value.trim(), set };
  }

  get isEmpty() {
    return !this.content.text && this.outbox.corrections.length === 0;
  }

  /**
   * @param {NewAddendum} body
   * @returns {Promise<ReportText>}
   */
  preview(body) {
    return json(`${this.session.path}/addenda/preview`, { method: "POST", body });
  }

  clear() {
    this.typing.addendum.value = "";
    this.typing.changed();
    for (const { subject } of this.outbox.corrections) this.outbox.discard(subject);
  }

  async #check() {
    const asked = this.#previewed;
    const preview = this.isEmpty ? null : await this.preview(this.content).catch(() => null);
    if (asked === this.#previewed) showChecks(preview, this.findings);
  }

  #render() {
    const line = (/** @type {import("./outbox.js").Edit} */ { subject, label }) =>
      banner(
        "plain",
        `${capitalised(label)}.`,
        button("Discard", () => this.outbox.discard(subject)),
      );
    const { corrections } = this.outbox;
    fill(
      "corrections",
      corrections.length > 0 && element("p", "quiet", "Corrections, not signed yet:"),
      ...corrections.map(line),
    );
    const content = JSON.stringify(this.content);
    if (!this.session.isAmendable || content === this.#previewed) return;
    this.#previewed = content;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(), PAUSE_MILLISECONDS);
  }
}
