// A click or a ruler on the image, for the selected occurrence. Neither is kept for a later one, and every label on the
// image is the node's, so the image and the report cannot differ.

import { button, byId, fill, onClick } from "../dom.js";
import { gripped } from "../viewer/viewer.js";
import { isRaised } from "../words.js";
import { rowsOf } from "./selection.js";

/** @typedef {import("../viewer/pane.js").Pane} Pane */
/** @typedef {import("../viewer/canvas.js").Point} Spot */

/** @param {Spot} spot */
const asPoint = ([x, y]) => ({ x, y });

/** @type {(point: Point) => Spot} */
const asSpot = ({ x, y }) => [x, y];

export class Placing {
  /** The image with the latest ruler, until that has sized something. @type {Pane | undefined} */
  #measured;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./selection.js").Selection} selection
   * @param {import("../viewer/viewer.js").Viewer} viewer
   */
  constructor(session, outbox, selection, viewer) {
    this.session = session;
    this.outbox = outbox;
    this.selection = selection;
    this.viewer = viewer;
    viewer.onPoint = (pane, spot) => outbox.command((post) => this.#place(post, pane, spot));
    viewer.onMeasure = (pane) =>
      outbox.command(async (post) => {
        [this.#measured, selection.isPlacing] = [pane, false];
        if (this.#crossesItsMark(pane)) await this.#size(post);
        session.render();
      });
    onClick("point", () =>
      outbox.command(() => {
        selection.isPlacing = !selection.isPlacing;
        session.render();
      }),
    );
    session.subscribe(() => this.#render());
  }

  /** The ruler's length becomes the selected occurrence's size. */
  useRuler() {
    this.outbox.command((post) => this.#size(post));
  }

  forget() {
    this.outbox.command(() => {
      if (this.#measured) this.#measured.ruler = [];
      [this.#measured, this.selection.isPlacing] = [undefined, false];
      this.session.render();
    });
  }

  /**
   * @param {import("./outbox.js").Post} post
   * @param {Pane} pane
   * @param {Spot} spot
   */
  async #place(post, pane, spot) {
    const { row, isPlacing } = this.selection;
    if (!row || !isPlacing) return;
    const { id: occurrence, label } = row.occurrence;
    const change = await post(`${label}: its place`, {
      do: "place",
      occurrence,
      image: pane.image.id,
      at: asPoint(spot),
    });
    this.selection.isPlacing = !change && !this.outbox.isHeld;
    this.session.render();
  }

  /** What the ruler could size. */
  get #offer() {
    const [pane, occurrence] = [this.#measured, this.selection.row?.occurrence];
    const isOpen = this.session.canAct && occurrence?.can_measure && isRaised(occurrence.state);
    return isOpen && pane?.millimetres ? { pane, occurrence, millimetres: pane.millimetres } : undefined;
  }

  /**
   * A ruler measures other things too. Only one on the very spot where the reader placed the occurrence is surely its size.
   * @param {Pane} pane
   */
  #crossesItsMark(pane) {
    const occurrence = this.#offer?.occurrence;
    if (!occurrence || occurrence.size) return false;
    const [from, to] = pane.ruler;
    const along = [0, 0.25, 0.5, 0.75, 1].map((share) =>
      pane.canvas.toScreen([from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])]),
    );
    const marks = occurrence.marks.filter(({ image }) => image === pane.image.id).map((mark) => asSpot(mark.from));
    return along.some((spot) => gripped(pane, marks, spot) >= 0);
  }

  /** @param {import("./outbox.js").Post} post */
  async #size(post) {
    if (!this.#offer) return;
    const { pane, occurrence, millimetres } = this.#offer;
    const [from, to] = pane.ruler.map(asPoint);
    /** @type {Action} */
    const action = { do: "measure", occurrence: occurrence.id, image: pane.image.id, from, to, millimetres };
    if (await post(`${occurrence.label}: ${millimetres} mm`, action)) [pane.ruler, this.#measured] = [[], undefined];
    this.session.render();
  }

  #render() {
    const [{ row, isPlacing }, offer] = [this.selection, this.#offer];
    Object.assign(byId("point"), { disabled: !row?.occurrence.can_place, ariaPressed: String(isPlacing) });
    byId("panes").classList.toggle("placing", isPlacing);
    const use = offer && button(`Use ${offer.millimetres} mm for: ${offer.occurrence.label}`, () => this.useRuler());
    fill(
      "hint",
      isPlacing ? `Click the image to place: ${row?.occurrence.label}` : use && Object.assign(use, { title: "Alt+Z" }),
    );
    const marks = rowsOf(this.session.study.findings).flatMap(({ occurrence }) => occurrence.marks);
    for (const pane of this.viewer.panes) {
      pane.marks.findings = marks
        .filter(({ image }) => image === pane.image.id)
        .map(({ from, to, label }) => ({ kind: "place", points: (to ? [from, to] : [from]).map(asSpot), label }));
      pane.render();
    }
  }
}
