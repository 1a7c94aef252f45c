// What the signer decides about the image itself: which way round it is, and where the ratio's two lines lie.

import { banner, button, byId, element, fill } from "../dom.js";
import { gripped } from "../viewer/viewer.js";
import { capitalised } from "../words.js";

/** @typedef {import("../viewer/canvas.js").Point} Point */
/** @typedef {import("../viewer/pane.js").Pane} Pane */

/** @param {Span} span */
const width = ({ left, right }) => right - left;

/**
 * @param {Span} span
 * @returns {Point[]}
 */
const ends = ({ left, right, y }) => [
  [left, y],
  [right, y],
];

export class Geometry {
  /** While a line is being dragged, or its action is on its way. @type {RatioLines | undefined} */
  #moved;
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
    if (!this.session.study.images.some((image) => image.looks_mirrored)) return;
    const label = orientation === "mirrored" ? "the image is mirrored" : "the image is the right way round";
    this.outbox.command((post) => post(label, { do: "orientation", orientation }));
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

  /**
   * @param {Pane} pane
   * @param {Point} start
   * @returns {import("../viewer/gestures.js").Drag | undefined}
   */
  #drag(pane, start) {
    const drawn = this.#drawn;
    if (drawn?.pane !== pane || !this.session.canAct) return undefined;
    const at = gripped(pane, [...ends(drawn.lines.heart), ...ends(drawn.lines.thorax)], start);
    if (at < 0) return undefined;
    const [line, end] = /** @type {const} */ ([at < 2 ? "heart" : "thorax", at % 2 ? "right" : "left"]);
    return {
      move: ([x, y]) => {
        const lines = { ...drawn.lines, [line]: { ...drawn.lines[line], [end]: x, y } };
        if (width(lines.heart) > 0.01 && width(lines.thorax) > width(lines.heart) + 0.01) this.#moved = lines;
        this.#render();
      },
      end: () => {
        const lines = this.#moved;
        this.outbox.command(async (post) => {
          if (lines) await post("the cardiothoracic ratio's lines", { do: "ratio", lines });
          if (this.#moved === lines) this.#moved = undefined;
          this.#render();
        });
      },
    };
  }

  #renderRatio() {
    const { study, canAct } = this.session;
    const drawn = this.#drawn;
    for (const pane of this.viewer.panes) {
      const line = (/** @type {Span} */ span) => ({ kind: "ratio", points: ends(span), label: "" });
      pane.marks.ratio = pane === drawn?.pane ? [line(drawn.lines.heart), line(drawn.lines.thorax)] : [];
      pane.render();
    }
    const { ratio } = study;
    byId("ratio").hidden = !ratio;
    fill("withheld", ratio?.withheld && capitalised(ratio.withheld));
    if (!ratio) return;
    const lines = button(`CTR ${this.#moved ? "…" : ratio.value}`, () => this.toggleLines(), Boolean(drawn));
    Object.assign(lines, {
      disabled: ratio.dropped,
      title: "The cardiothoracic ratio. Alt+C shows or hides its lines",
    });
    const [label, stated] = [`${ratio.dropped ? "restoring" : "dropping"} the cardiothoracic ratio`, ratio.dropped];
    const drop = () => this.outbox.command((post) => post(label, { do: "state_ratio", stated }));
    fill("ratio", lines, canAct && button(ratio.dropped ? "Restore" : "Drop", drop));
  }

  #render() {
    const { study, canAct } = this.session;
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
          canAct && answer("mirrored", "Mirrored", "Alt+Y"),
          canAct && answer("as_shown", "True as it is", "Alt+O"),
        ),
    );
  }
}
