// Edits on their way to the node. None is ever dropped: it is applied to whatever revision is the latest, or it is
// named on screen, and stops the signature, until the reader has dealt with it. They outlast a reload.
// Edits of a signed report wait here, as corrections, until an addendum is signed.

import { Failure, sleep, UNSAVED, user } from "../api.js";
import { banner, button, fill } from "../dom.js";
import { capitalised, isInQuestion } from "../words.js";
import { reportedImages } from "./session.js";

const RETRY_MILLISECONDS = 1000;
const UNSEEN = "unseen";

/**
 * @typedef {object} Edit
 * @property {string} subject A finding's id, or whatever else it sets. A later edit of that replaces it.
 * @property {string} label
 * @property {Change} change
 * @property {Occurrence[]} [occurrences] The finding as it will be.
 * @property {boolean} [denies] A new image may speak against it.
 */

/** @typedef {Edit & {images: string, isCorrection: boolean, refusal?: {code: string, message: string}}} Queued */

export class Outbox {
  /** @type {Queued[]} */
  #queue;
  /** Why the first in the queue has not gone yet. */
  #delay = "";
  #isSending = false;
  #timer = 0;
  /** @type {(() => void)[]} */
  #waiting = [];

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.key = `${UNSAVED} edits ${user.name} ${session.study.study}`;
    this.#queue = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
    session.subscribe(() => this.#render());
    this.#sendAll();
  }

  get isEmpty() {
    return this.#queue.length === 0;
  }

  get corrections() {
    return this.#queue.filter((edit) => edit.isCorrection);
  }

  /** @param {string} subject */
  discard(subject) {
    this.#keep(this.#queue.filter((edit) => edit.subject !== subject));
  }

  /**
   * The edit of this subject that is on its way.
   * @param {string} subject
   */
  pending(subject) {
    return this.#queue.find((edit) => edit.subject === subject && !edit.refusal);
  }

  /**
   * @param {Edit} edit
   * @param {number} pause For more typing, in milliseconds.
   */
  add(edit, pause = 0) {
    const others = this.#queue.filter(({ subject }) => subject !== edit.subject);
    this.session.notice = "";
    this.#keep([
      ...others,
      { ...edit, images: reportedImages(this.session.study), isCorrection: this.session.isAmendable },
    ]);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sendAll(), pause);
  }

  /** Once every edit is applied, or one is held up. @returns {Promise<void>} */
  flush() {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      this.#sendAll();
    });
  }

  /** @param {Queued[]} queue */
  #keep(queue) {
    this.#queue = queue;
    if (this.isEmpty) sessionStorage.removeItem(this.key);
    else sessionStorage.setItem(this.key, JSON.stringify(queue));
    this.session.render();
  }

  /**
   * What was denied, or said of the images as a whole, before another came does not outvote that one.
   * @param {Queued} edit
   */
  #checked({ subject, change, denies, images }) {
    const { study } = this.session;
    const proposed = study.findings.find(({ id }) => id === subject)?.proposed;
    if (denies && images !== reportedImages(study) && (!proposed || isInQuestion(proposed)))
      throw new Failure(UNSEEN, "a new image came first. Look at it");
    return change;
  }

  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    const next = () => this.#queue.find((edit) => !edit.refusal && !edit.isCorrection);
    for (let first = next(); first; first = next()) {
      const [edit, { revision }] = [first, this.session.study];
      const failure = await this.session.edit(() => this.#checked(edit));
      const isOvertaken = failure?.code === "stale" && this.session.study.revision !== revision;
      if (failure?.isFinal || failure?.code === UNSEEN) edit.refusal = { code: failure.code, message: failure.message };
      this.#delay = failure && !isOvertaken && !edit.refusal ? failure.message : "";
      this.#keep(this.#queue.filter((other) => failure || other !== edit));
      if (this.#delay) {
        this.#release();
        await sleep(RETRY_MILLISECONDS);
      }
    }
    [this.#isSending, this.#delay] = [false, ""];
    this.#release();
  }

  #release() {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** @param {Queued} edit */
  #notice({ subject, label, refusal, occurrences }) {
    const same = () => this.#queue.filter((edit) => edit.subject === subject);
    const applyAnyway = () => {
      for (const { refusal: _, ...edit } of same()) this.add(edit);
    };
    const cause = capitalised(refusal?.message ?? this.#delay);
    return banner(
      "danger",
      refusal ? `Not applied: ${label}. ${cause}.` : `Not applied yet: ${label}. ${cause}; trying again.`,
      refusal?.code === UNSEEN && button("Apply it", applyAnyway),
      refusal?.code === "signed" && occurrences && button("Correct it by addendum", applyAnyway),
      button("Discard it", () => this.discard(subject)),
    );
  }

  #render() {
    const held = this.#queue.filter((edit) => edit.refusal || (this.#delay && !edit.isCorrection));
    fill("unapplied", ...held.map((edit) => this.#notice(edit)));
  }
}
