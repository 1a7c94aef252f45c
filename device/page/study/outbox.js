// The reader's commands, on their way to the node. Each waits for the answer to the one before, so fast keys mean
// what slow ones would. None is dropped: it is applied, or named on screen. What waits outlasts a reload.

import { sleep, UNSAVED, user } from "../api.js";
import { banner, button, byId, fill, onClick } from "../dom.js";
import { capitalised } from "../words.js";

const RETRY_MILLISECONDS = 1000;

/**
 * One step of undo.
 * @typedef {object} Step
 * @property {string} label
 * @property {Action[]} actions
 * @property {string} key
 * @property {number} revision The one on screen when the reader gave the command.
 * @property {string} [refusal] What has happened since. The reader decides whether the step still holds.
 */

/**
 * Gives the change that the step made, or nothing if it is refused or held up.
 * @typedef {(label: string, ...actions: Action[]) => Promise<Change | undefined>} Post
 */

export class Outbox {
  /** Called before each command, to hand in what is typed in a box. @type {(() => void)[]} */
  boxes = [];
  /** While a signature is on its way, keys are meant for the next study, and must not reopen this one. */
  isClosed = false;
  /** @type {(change: Change | undefined) => void} */
  onRetraced = () => {};
  /** @type {Step[]} */
  #steps;
  /** Why the first step has not gone yet. */
  #delay = "";
  #isSending = false;
  /** @type {(() => void)[]} */
  #waiting = [];
  /** @type {Promise<unknown>} */
  #turn;
  #commands = 0;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.storageKey = `${UNSAVED} steps ${user.name} ${session.study.study}`;
    this.#steps = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "[]");
    for (const { key } of this.#steps) session.ownKey(key);
    for (const way of /** @type {const} */ (["undo", "redo"])) onClick(way, () => this.retrace(way));
    session.subscribe(() => this.#render());
    this.#turn = this.#flush();
  }

  /** Whether the node has yet to take something that the reader did. */
  get isHeld() {
    return this.#steps.length > 0;
  }

  get isIdle() {
    return !this.isHeld && this.#commands === 0;
  }

  /** @param {(post: Post) => unknown} act Run once all before it is done. */
  inTurn(act) {
    const { revision } = this.session.study;
    /** @type {Post} */
    const post = async (label, ...actions) => {
      if (!this.session.canAct) return undefined;
      const key = this.session.ownKey();
      this.#keep([...this.#steps, { label, actions, key, revision }]);
      await this.#flush();
      return this.session.study.changes.find((change) => change.key === key);
    };
    this.#count(1);
    this.#turn = this.#turn
      .then(() => act(post))
      .catch(reportError)
      .finally(() => this.#count(-1));
  }

  /** @param {number} more */
  #count(more) {
    this.#commands += more;
    byId("report").ariaBusy = String(this.#commands > 0);
  }

  /** @param {(post: Post) => unknown} act What the reader has just asked for. */
  command(act) {
    if (this.isClosed) return;
    if (this.session.notice) this.session.tell("");
    for (const handIn of this.boxes) handIn();
    this.inTurn(act);
  }

  /** @param {"undo" | "redo"} way */
  retrace(way) {
    const { session } = this;
    this.command(async () => {
      const { change, [way]: label } = session.study;
      if (!session.canAct) return;
      if (this.isHeld) return session.tell("A change of yours is not applied. Apply or discard that first.");
      if (!label) return session.tell(`There is nothing to ${way}.`, "plain");
      if (!(await session.act(`/${way}`, `Not ${way}ne.`, { change, key: session.ownKey() }))) return;
      this.onRetraced(session.study.changes.at(-1));
      session.tell(`${capitalised(way)}ne: ${label}`, "plain");
    });
  }

  /** @param {Step[]} steps */
  #keep(steps) {
    this.#steps = steps;
    if (this.isHeld) sessionStorage.setItem(this.storageKey, JSON.stringify(steps));
    else sessionStorage.removeItem(this.storageKey);
    this.#render();
  }

  /** Once every step is answered, or one is held up. @returns {Promise<void>} */
  #flush() {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      if (!this.#isSending) this.#sendAll();
      else if (this.#delay) resolve();
    });
  }

  async #sendAll() {
    const next = () => this.#steps.find((step) => !step.refusal);
    const release = () => {
      for (const resolve of this.#waiting.splice(0)) resolve();
    };
    this.#isSending = true;
    for (let step = next(); step; step = next()) {
      const { label, actions, key, revision } = step;
      const failure = await this.session.send("/actions", "POST", { revision, key, actions });
      const isOvertaken = failure?.code === "stale" || failure?.code === "signed";
      const isOver = !failure || (failure.isFinal && !isOvertaken);
      if (isOvertaken) step.refusal = "the study changed first. Look at it again";
      if (failure && isOver) this.session.tell(`Not applied: ${label}. ${capitalised(failure.message)}.`);
      this.#delay = isOver || isOvertaken ? "" : failure.message;
      this.#keep(this.#steps.filter((other) => !isOver || other.key !== key));
      if (this.#delay) {
        release();
        await sleep(RETRY_MILLISECONDS);
      }
    }
    [this.#isSending, this.#delay] = [false, ""];
    release();
  }

  /** @param {Step} step */
  #notice({ label, actions, key, refusal }) {
    const discard = () => this.#keep(this.#steps.filter((step) => step.key !== key));
    const apply = () => {
      discard();
      this.command((post) => post(label, ...actions));
    };
    const cause = capitalised(refusal ?? this.#delay);
    const made = banner(
      "danger",
      refusal ? `Not applied: ${label}. ${cause}.` : `Not applied yet: ${label}. ${cause}; trying again.`,
      refusal && button(this.session.isSigned ? "Put it in an addendum" : "Apply it", apply),
      button("Discard it", discard),
    );
    made.dataset.key = key;
    return made;
  }

  #render() {
    const { study, canAct } = this.session;
    fill("unapplied", ...this.#steps.filter((step) => step.refusal || this.#delay).map((step) => this.#notice(step)));
    for (const way of /** @type {const} */ (["undo", "redo"])) {
      const title = `${capitalised(way)}${study[way] ? `: ${study[way]}` : ""}`;
      Object.assign(byId(way), { title, hidden: !canAct, disabled: !study[way] });
    }
  }
}
