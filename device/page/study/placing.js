// A finding's side and zone from a click on the image, and its size from the ruler.

import { Failure, json } from "../api.js";
import { button, byId, fill, onClick } from "../dom.js";
import { capitalised, isRaised } from "../words.js";
import { groupOf, wordIn } from "./occurrences.js";

/** @typedef {import("../viewer/pane.js").Pane} Pane */
/** @typedef {import("../viewer/canvas.js").Point} Point */

/** @param {Kind} kind */
const canBePlaced = (kind) => ["left", "upper"].some((word) => groupOf(kind, word));

/** @param {Place} place */
const inWords = ({ side, zone }) => capitalised([side ?? "side not settled,", zone, "zone"].join(" "));

export class Placing {
  /** From a click or the ruler, for the finding that is added next. @type {string[]} */
  #place = [];
  /** @type {string[]} */
  #size = [];
  /** The ruler's latest length. */
  #measured = 0;
  #selected = "";

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./findings.js").Findings} findings
   * @param {import("../viewer/viewer.js").Viewer} viewer
   */
  constructor(session, findings, viewer) {
    this.session = session;
    this.findings = findings;
    this.viewer = viewer;
    /** Once the latest click has its answer. */
    this.settled = Promise.resolve();
    viewer.onPoint = (pane, point) => {
      this.settled = this.#point(pane, point);
    };
    viewer.onMeasure = (pane) => {
      this.settled = this.#measure(pane);
    };
    onClick("point", () => {
      findings.awaitsPlace = !findings.awaitsPlace;
      session.render();
    });
    session.subscribe(() => this.#render());
  }

  /**
   * What the click and the ruler add to these typed words.
   * @param {Kind} kind
   * @param {string[]} typed
   */
  wordsFor(kind, typed) {
    const isOpen = (/** @type {string} */ word) =>
      groupOf(kind, word)?.needs === null && !typed.some((other) => groupOf(kind, other) === groupOf(kind, word));
    // What was clicked or measured on one side says nothing of the other.
    const isElsewhere = typed.some(
      (word) => groupOf(kind, word)?.name === "side" && this.#place.length > 0 && !this.#place.includes(word),
    );
    return isElsewhere ? [] : [...this.#place, ...this.#size].filter(isOpen);
  }

  clear() {
    [this.#place, this.#size] = [[], []];
    for (const pane of this.viewer.panes) this.#mark(pane, []);
  }

  /**
   * @param {Pane} pane
   * @param {import("../viewer/overlay.js").Mark[]} marks
   */
  #mark(pane, marks) {
    pane.marks.place = marks;
    pane.render();
  }

  /** The finding that a click would place. A stray click must not move one that the reader did not choose. */
  get #target() {
    const { selected, awaitsPlace, isEditable } = this.findings;
    return isEditable && awaitsPlace && selected && canBePlaced(selected.kind) ? selected : undefined;
  }

  /**
   * @param {Pane} pane
   * @param {Point} point
   * @param {boolean} isMarked
   */
  async #point(pane, point, isMarked = true) {
    const { findings, session } = this;
    const target = this.#target;
    if (!findings.isEditable) return;
    if (pane.image.view !== "frontal") return target && session.tell("A side and zone come from a frontal view.");
    findings.awaitsPlace = false;
    /** @type {Place | Failure} */
    const place = await json(`${pane.path}/place?x=${point[0]}&y=${point[1]}`).catch((failure) => failure);
    if (place instanceof Failure) return session.tell(`Not placed. ${capitalised(place.message)}.`);
    const words = [place.side ?? [], place.zone].flat();
    for (const other of this.viewer.panes) this.#mark(other, []);
    if (isMarked) this.#mark(pane, [{ kind: "place", points: [point], label: inWords(place) }]);
    this.#place = target ? [] : words;
    if (isMarked) this.#size = [];
    if (target) findings.describe(words, 0, target);
    session.render();
  }

  /**
   * It sizes a finding that has no size yet. To replace one takes a click, since the ruler measures other things too.
   * @param {Pane} pane
   */
  async #measure(pane) {
    const { selected, awaitsPlace } = this.findings;
    const [[from, to], { millimetres }] = [pane.ruler, pane];
    const size = millimetres && millimetres < 1000 ? [`${millimetres}mm`] : [];
    const group = selected && size[0] && groupOf(selected.kind, size[0]);
    const isFree =
      group &&
      !group.needs &&
      isRaised(selected.state) &&
      (awaitsPlace || selected.edited) &&
      !wordIn(selected.kind, selected.occurrence, group);
    [this.#measured, this.#size] = [size.length > 0 ? Number(millimetres) : 0, isFree ? [] : size];
    if (isFree) this.findings.describe(size);
    const isPlaced = selected?.occurrence.modifiers.some((word) => groupOf(selected.kind, word)?.locates);
    const middle = /** @type {Point} */ ([(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]);
    if (isPlaced || !isFree) this.findings.awaitsPlace = false;
    if (pane.image.view === "frontal" && (!isFree || this.#target)) await this.#point(pane, middle, false);
    this.session.render();
  }

  #render() {
    const [{ selected }, target] = [this.findings, this.#target];
    // A reader who has turned to another finding has left the click and the ruler behind.
    if (selected && selected.id !== this.#selected) {
      this.#selected = selected.id;
      this.clear();
    }
    const point = byId("point", HTMLButtonElement);
    [point.disabled, point.ariaPressed] = [!selected || !canBePlaced(selected.kind), String(Boolean(target))];
    byId("panes").classList.toggle("placing", Boolean(target));
    const use = () => {
      this.#size = [];
      this.findings.describe([`${this.#measured}mm`]);
    };
    fill("measured", this.#measured > 0 && button(`Use ${this.#measured} mm`, use));
    const next = [...this.#place, ...this.#size].join(", ").replace("mm", " mm");
    const hint = next ? `${capitalised(next)}: type the finding's name.` : "";
    fill("hint", target ? `Click the image to place the ${target.name}.` : hint);
  }
}
