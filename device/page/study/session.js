// The study on screen. Every change names its revision, and a revision from elsewhere is always announced.

import { Failure, json, user } from "../api.js";
import { capitalised, personName } from "../words.js";

/**
 * @param {Study} before
 * @param {Study} now
 */
function whatHappened(before, now) {
  const signature = now.signatures.at(-1);
  if (signature) return `${personName(signature.by)} has signed ${signature.addendum ? "an addendum" : "this study"}.`;
  const isChanged = (/** @type {Finding} */ { id, state }) =>
    before.findings.some((old) => old.id === id && old.state !== state);
  const changes = now.findings.filter(isChanged).map(({ name, state }) => `${name} is ${state.replace("_", " ")}`);
  const cause =
    now.edited_by && reportedImages(now) === reportedImages(before)
      ? `${personName(now.edited_by)} has changed this study in another window.`
      : "The model has drafted this study again, with its latest images.";
  return changes.length > 0 ? `${cause} Now ${changes.join(", ")}.` : cause;
}

/** @param {Study} study */
export const reportedImages = (study) => study.images.flatMap((image) => (image.in_report ? image.id : [])).join();

export class Session {
  /** What the reader has to be told about their last action. */
  notice = "";
  /** What has happened elsewhere. It stays until the reader has dismissed it. @type {Set<string>} */
  news = new Set();
  /** The revision that a change of ours has made, if it arrived although its answer did not. */
  #perhapsOurs = 0;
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

  /** Whether this user can edit and sign the study now. */
  get isOpen() {
    const { revision, status, dismissed } = this.study;
    return user.can_sign && revision > 0 && status !== "signed" && dismissed === null;
  }

  /** Whether this user can add to its signed report. */
  get isAmendable() {
    return user.can_sign && this.study.status === "signed";
  }

  /** @param {() => void} listener Called now, and after each change. */
  subscribe(listener) {
    this.#listeners.push(listener);
    listener();
  }

  render() {
    for (const listener of this.#listeners) listener();
  }

  /** @param {string} notice */
  tell(notice) {
    this.notice = notice;
    this.render();
  }

  /** @param {() => boolean} isWanted Asked when the answer is there. */
  async #fetch(isWanted) {
    /** @type {Study} */
    const study = await json(`${this.path}?reading`, { background: true });
    const kinds = study.model === this.study.model ? this.kinds : await json(`${this.path}/scheme`);
    if (!isWanted() || JSON.stringify(study) === JSON.stringify(this.study)) return;
    const author = study.edited_by ?? study.signatures.at(-1)?.by;
    const isOurs = study.revision === this.#perhapsOurs && author === user.full_name;
    if (this.study.revision > 0 && study.revision !== this.study.revision && !isOurs)
      this.news.add(whatHappened(this.study, study));
    [this.study, this.kinds] = [study, kinds];
    this.render();
  }

  /** An answer that a change of ours has overtaken is not used. */
  refresh() {
    const ended = this.#ended;
    return this.#fetch(() => this.#begun === ended);
  }

  /** Once every change that was sent has its answer. */
  settled() {
    return this.#turn;
  }

  /**
   * Changes go one at a time. After a conflict, the latest revision is on screen.
   * @param {string} path
   * @param {string} method
   * @param {() => object | undefined} body Asked for when its turn comes.
   * @returns {Promise<Failure | null>}
   */
  send(path, method, body) {
    this.#begun++;
    const attempt = async () => {
      try {
        this.study = await json(this.path + path, { method, body: body() });
        this.#perhapsOurs = 0;
        return null;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if (error.isUnanswered) this.#perhapsOurs = this.study.revision + 1;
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

  /** @param {() => Change} change */
  edit(change) {
    return this.send("", "PATCH", () => ({ revision: this.study.revision, change: change() }));
  }

  /**
   * For a call that is not tried again.
   * @param {string} path
   * @param {string} outcome What a failure means.
   * @param {object} [body]
   */
  async act(path, outcome, body, method = "POST") {
    const failure = await this.send(path, method, () => body);
    this.tell(failure ? `${outcome} ${capitalised(failure.message)}.` : "");
  }
}
