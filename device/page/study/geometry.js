// What the signer decides about the image itself: which way round it is, and where the ratio's two lines lie.

import { banner, button, byId, element, fill } from "../dom.js";
import { gripped } from "../viewer/viewer.js";

/** @typedef {import("../viewer/canvas.js").Point} Point */
/** @typedef {import("../viewer/pane.js").Pane} Pane */

/** @param {Span} span */
const width = ({ left, right }) => right - left;

/** @param {RatioLines} lines */
export const ratioOf = ({ heart, thorax }) => (Math.round((1000 * width(heart)) / width(thorax)) / 1000).toFixed(2);

/**
 * @param {Span} span
 * @returns {Point[]}
 */
const ends = ({ left, right, y }) => [
  [left, y],
  [right, y],
];

export class Geometry {
  /** While a line is being dragged, or its edit is on its way. @type {RatioLines | undefined} */
  #moved;
  #isDragging = false;
  #isShown = true;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("../viewer/viewer.js").Viewer} viewer
   */
  constructor(session, outbox, viewer) {
    this.session = session;
    this.outbox = outbox;
    this.viewer = viewer;
    viewer.onDrag = (pane, start) => this.#drag(pane, start);
    session.subscribe(() => this.#render());
  }

  /** @param {Orientation} orientation */
  settle(orientation) {
    if (!this.session.isOpen || !this.session.study.images.some((image) => image.looks_mirrored)) return;
    const label = orientation === "mirrored" ? "the image is mirrored" : "the image is the right way round";
    this.outbox.add({ subject: "image", label, change: { set: [`image=${orientation}`] }, denies: true });
  }

  toggleLines() {
    this.#isShown = !this.#isShown;
    this.#render();
  }

  /** The lines that are drawn, and their image. */
  get #drawn() {
    const { ratio } = this.session.study;
    const pane = this.viewer.panes.find(({ image }) => image.id === ratio?.image);
    return ratio && pane && !ratio.dropped && this.#isShown ? { pane, lines: this.#moved ?? ratio.lines } : undefined;
  }

  /** @param {RatioLines | undefined} lines Without them, the report gives no ratio. */
  #set(lines) {
    const numbers = lines && [lines.heart, lines.thorax].flatMap(({ left, right, y }) => [left, right, y]);
    const value = numbers?.map((number) => number.toFixed(4)).join(":") ?? "none";
    const label = lines ? `a cardiothoracic ratio of ${ratioOf(lines)}` : "dropping the cardiothoracic ratio";
    this.outbox.add({ subject: "ratio", label, change: { set: [`ratio=${value}`] }, denies: true });
  }

  /**
   * @param {Pane} pane
   * @param {Point} start
   * @returns {import("../viewer/gestures.js").Drag | undefined}
   */
  #drag(pane, start) {
    const drawn = this.#drawn;
    if (drawn?.pane !== pane || !this.session.isOpen) return undefined;
    const at = gripped(pane, [...ends(drawn.lines.heart), ...ends(drawn.lines.thorax)], start);
    if (at < 0) return undefined;
    const [line, end] = /** @type {const} */ ([at < 2 ? "heart" : "thorax", at % 2 ? "right" : "left"]);
    this.#isDragging = true;
    return {
      move: ([x, y]) => {
        const lines = { ...drawn.lines, [line]: { ...drawn.lines[line], [end]: x, y } };
        if (width(lines.heart) > 0.01 && width(lines.thorax) > width(lines.heart) + 0.01) this.#moved = lines;
        this.#render();
      },
      end: () => {
        this.#isDragging = false;
        if (this.#moved) this.#set(this.#moved);
      },
    };
  }

  #renderRatio() {
    const { study, isOpen } = this.session;
    if (!this.#isDragging && !this.outbox.pending("ratio")) this.#moved = undefined;
    const drawn = this.#drawn;
    for (const pane of this.viewer.panes) {
      const line = (/** @type {Span} */ span) => ({ kind: "ratio", points: ends(span), label: "" });
      pane.marks.ratio = pane === drawn?.pane ? [line(drawn.lines.heart), line(drawn.lines.thorax)] : [];
      pane.render();
    }
    const { ratio } = study;
    byId("ratio").hidden = !ratio;
    if (!ratio) return;
    const lines = button(`CTR ${ratioOf(this.#moved ?? ratio.lines)}`, () => this.toggleLines(), Boolean(drawn));
    Object.assign(lines, {
      disabled: ratio.dropped,
      title: "The cardiothoracic ratio. Alt+C shows or hides its lines",
    });
    const drop = () => this.#set(ratio.dropped ? this.session.study.ratio?.lines : undefined);
    fill("ratio", lines, isOpen && button(ratio.dropped ? "Restore" : "Drop", drop));
  }

  #render() {
    const { study, isOpen } = this.session;
    this.#renderRatio();
    const answer = (/** @type {Orientation} */ orientation, /** @type {string} */ label, /** @type {string} */ key) => {
      const made = button(label, () => this.settle(orientation), study.orientation === orientation);
      made.append(element("kbd", "", key));
      return Object.assign(made, { value: orientation });
    };
    const question = "The heart is on the unusual side. Check the side marker: is the image mirrored?";
    const settled =
      study.orientation === "mirrored"
        ? "The image was mirrored, and is shown set right."
        : "The image is the right way round.";
    fill(
      "orientation",
      study.images.some((image) => image.looks_mirrored) &&
        banner(
          study.orientation ? "plain" : "danger",
          study.orientation ? settled : question,
          isOpen && answer("mirrored", "Mirrored", "Alt+Y"),
          isOpen && answer("as_shown", "True as it is", "Alt+O"),
        ),
    );
  }
}
