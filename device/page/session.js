// The study on screen. Every change names its revision, and another person's or the model's
// revision never replaces it unannounced.

import { Failure, json } from "./api.js";
import { capitalised, personName } from "./words.js";

/** @param {Study} study */
function whatHappened(study) {
  const signature = study.signatures.at(-1);
  if (signature) return `${personName(signature.by)} has signed ${signature.addendum ? "an addendum" : "this study"}`;
  if (study.edited_by) return `${personName(study.edited_by)} has changed this study in another window`;
  return "The model has drafted this study again, with its latest images";
}

export class Session {
  /** What the person has to be told about their last action. */
  notice = "";
  /** Counts the revisions from elsewhere that have come on screen. */
  upheavals = 0;
  /** Counts the actions that did not take effect. */
  failures = 0;
  /** @type {Study | null} */
  #newer = null;
  #awaitsRetry = false;
  #begun = 0;
  #ended = 0;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();
  /** @type {(() => void)[]} */
  #listeners = [];

  /** @param {Study} study */
  constructor(study) {
    this.study = study;
    this.path = `/api/studies/${study.study}`;
  }

  /** Whether the study can be edited and signed. */
  get isOpen() {
    return this.study.revision > 0 && this.study.status !== "signed";
  }

  /** Of a revision that is not on screen yet. */
  get news() {
    return this.#newer && `${whatHappened(this.#newer)}.`;
  }

  /** @param {() => void} listener Called now, and after each change. */
  subscribe(listener) {
    this.#listeners.push(listener);
    listener();
  }

  /** @param {string} notice */
  tell(notice) {
    this.notice = notice;
    for (const listener of this.#listeners) listener();
  }

  /**
   * @param {Study} study
   * @param {string} notice
   */
  #show(study, notice) {
    [this.study, this.#newer] = [study, null];
    this.tell(notice);
  }

  showNewer(notice = "") {
    if (!this.#newer) return this.tell(notice);
    this.upheavals++;
    this.#awaitsRetry = false;
    this.#show(this.#newer, notice);
  }

  async refresh() {
    const ended = this.#ended;
    /** @type {Study} */
    const study = await json(this.path, { background: true });
    if (this.#begun !== ended) return;
    if (study.revision === this.study.revision) {
      if (JSON.stringify(study) !== JSON.stringify(this.study)) this.#show(study, this.notice);
    } else if (study.revision !== this.#newer?.revision) {
      this.#newer = study;
      if (this.study.revision === 0 || this.#awaitsRetry) this.showNewer();
      else this.tell(this.notice);
    }
  }

  /** Once every change that was asked for has its answer. */
  settled() {
    return this.#turn;
  }

  /**
   * Changes go one at a time. One that was meant for a revision that has since been replaced is dropped.
   * @param {string} path
   * @param {string} method
   * @param {() => object | undefined} body Asked for when its turn comes.
   * @param {string} outcome What a failure means.
   * @returns {Promise<boolean>}
   */
  send(path, method, body, outcome) {
    const { upheavals, failures } = this;
    this.#begun++;
    const attempt = async () => {
      try {
        if (upheavals !== this.upheavals) return false;
        const study = await json(this.path + path, { method, body: body() });
        // A failure that came after this was asked for has not been seen yet.
        this.#show(study, outcome && failures === this.failures ? "" : this.notice);
        return true;
      } catch (error) {
        if (outcome) this.failures++;
        await this.#explain(error, outcome);
        return false;
      } finally {
        this.#ended++;
      }
    };
    const done = this.#turn.then(attempt);
    this.#turn = done;
    return done;
  }

  /**
   * @param {unknown} error
   * @param {string} outcome
   */
  async #explain(error, outcome) {
    if (!(error instanceof Failure)) throw error;
    const isConflict = ["stale", "signed", "revising"].includes(error.code);
    /** @type {Study | null} */
    const study = isConflict ? await json(this.path).catch(() => null) : null;
    if (study && study.revision !== this.study.revision) {
      this.#newer = study;
      this.showNewer(`${outcome} ${whatHappened(study)}. The new revision is now on screen: check it.`);
    } else if (study) {
      this.#show(study, outcome && `${outcome} The study has a new image, or is being drafted again.`);
    } else if (outcome || error.code !== "offline") {
      this.tell(`${outcome} ${capitalised(error.message)}.`);
    }
  }

  /** @param {() => Change} change */
  edit(change, outcome = "Your change was not made.") {
    return this.send("", "PATCH", () => ({ revision: this.study.revision, change: change() }), outcome);
  }

  async retry() {
    this.#awaitsRetry = await this.send("/retry", "POST", () => undefined, "Not tried again.");
  }
}
