// The study on screen, as the node last gave it, and what its reader has to be told.

import { Failure, json, user } from "../api.js";
import { capitalised, personName } from "../words.js";

export class Session {
  /** About the reader's last command. @type {{text: string, tone: "danger" | "plain"} | undefined} */
  notice;
  /** What was done elsewhere. It stays until the reader has seen it. @type {string[]} */
  news = [];
  /** The reader has asked to change a signed report, and has not done so yet. */
  isReopened = false;
  /** @type {Set<string | null>} */
  #ownKeys = new Set();
  #begun = 0;
  #ended = 0;
  /** @type {Promise<unknown>} */
  #turn = Promise.resolve();
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * @param {Study} study
   * @param {Kind[]} kinds The findings that the study's model knows.
   */
  constructor(study, kinds) {
    this.study = study;
    this.kinds = kinds;
    this.path = `/api/studies/${study.study}`;
  }

  /** @param {string} path */
  static async open(path) {
    const study = await json(`${path}?reading`);
    return new Session(study, await json(`${path}/scheme`));
  }

  get isSigned() {
    return this.study.status === "signed";
  }

  /** While an image is being analysed too: what the reader does then waits in the outbox. */
  get canAct() {
    const { can_act, revising, revision, dismissed } = this.study;
    return user.can_sign && (can_act || (revising && revision > 0 && dismissed === null));
  }

  /** Whether the report is shown to be worked on, and not as it was signed. */
  get isWriting() {
    return this.canAct && (!this.isSigned || this.study.amending || this.isReopened);
  }

  /** @param {() => void} listener Called now, and after each change. */
  subscribe(listener) {
    this.#listeners.push(listener);
    listener();
  }

  render() {
    for (const listener of this.#listeners) listener();
  }

  /**
   * @param {string} text
   * @param {"danger" | "plain"} tone
   */
  tell(text, tone = "danger") {
    this.notice = text ? { text, tone } : undefined;
    this.render();
  }

  /** A request with a key counts once however often it is sent, and its change is no news here. */
  ownKey(key = crypto.getRandomValues(new Uint32Array(4)).join("-")) {
    this.#ownKeys.add(key);
    return key;
  }

  /** @param {Study} study */
  #take(study) {
    const { change, revision } = this.study;
    for (const { number, key, by, lines } of study.changes) {
      if (revision === 0 || number <= change || this.#ownKeys.has(key)) continue;
      if (by) this.news.push(...lines.map((line) => `${personName(by)}, in another window: ${line}`));
      else this.news.unshift(...lines);
    }
    this.study = study;
  }

  /** @param {() => boolean} isWanted Asked when the answer is there. */
  async #fetch(isWanted) {
    /** @type {Study} */
    const study = await json(`${this.path}?reading`, { background: true });
    const kinds = study.model === this.study.model ? this.kinds : await json(`${this.path}/scheme`);
    if (!isWanted() || JSON.stringify(study) === JSON.stringify(this.study)) return;
    const [before, signature] = [this.study, study.signatures.at(this.study.signatures.length)];
    if (signature)
      this.news.push(`${personName(signature.by)} has signed ${signature.addendum ? "an addendum" : "it"}.`);
    if (before.document && study.document?.patient !== before.document.patient)
      this.news.push(`The patient was changed. It was: ${before.document.patient}`);
    this.kinds = kinds;
    this.#take(study);
    this.render();
  }

  /** An answer that a change of ours has overtaken is not used. */
  refresh() {
    const ended = this.#ended;
    return this.#fetch(() => this.#begun === ended);
  }

  /**
   * Changes go one at a time. After a conflict, the latest study is on screen.
   * @param {string} path
   * @param {string} method
   * @param {object} [body]
   * @returns {Promise<Failure | null>}
   */
  send(path, method, body) {
    this.#begun++;
    const attempt = async () => {
      try {
        this.#take(await json(this.path + path, { method, body }));
        return null;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if (error.isConflict) await this.#fetch(() => true).catch(() => {});
        return error;
      } finally {
        this.#ended++;
        this.render();
      }
    };
    const done = this.#turn.then(attempt);
    this.#turn = done.catch(() => {});
    return done;
  }

  /**
   * For a call that is not tried again. Gives whether it worked.
   * @param {string} path
   * @param {string} outcome What a failure means.
   * @param {object} [body]
   */
  async act(path, outcome, body, method = "POST") {
    const failure = await this.send(path, method, body);
    const cause = failure?.code === "stale" ? "the study has changed" : failure?.message;
    if (cause) this.tell(`${outcome} ${capitalised(cause)}.`);
    return !failure;
  }
}
