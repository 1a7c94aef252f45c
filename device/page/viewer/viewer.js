// The study's images, with the tools that move and measure them.

import { button, byId, fill, onClick } from "../dom.js";
import { capitalised, imageName } from "../words.js";
import { distance, followGestures } from "./gestures.js";
import { Pane } from "./pane.js";

/** @typedef {import("./canvas.js").Point} Point */
/** @typedef {import("./gestures.js").Drag} Drag */
/** @typedef {"pan" | "window" | "ruler"} Tool */

export const ZOOM_STEP = 1.4;
/** How near a drag has to start to the end of a line. */
const GRIP_PIXELS = 14;
/** @type {Tool[]} */
const TOOLS = ["pan", "window", "ruler"];

/** @param {StudyImage} image */
const rank = ({ view }) => ["frontal", "lateral", null].indexOf(view);

/**
 * Which of these points a drag has taken hold of, or -1.
 * @param {Pane} pane
 * @param {Point[]} points
 * @param {Point} start
 */
export function gripped(pane, points, start) {
  const distances = points.map((point) => distance(pane.canvas.toScreen(point), start));
  return distances.indexOf(Math.min(GRIP_PIXELS, ...distances));
}

export class Viewer {
  /** @type {(pane: Pane, point: Point) => void} */
  onPoint = () => {};
  /** @type {(pane: Pane) => void} */
  onMeasure = () => {};
  /** For a drag that moves something other than the image or the ruler. @type {(pane: Pane, start: Point) => Drag | undefined} */
  onDrag = () => undefined;
  /** By all that their pixels depend on. @type {Map<string, Pane>} */
  #panes = new Map();
  /** The earlier study's frontal view. @type {Pane | undefined} */
  prior;
  #priorName = "";
  /** @type {Pane | undefined} */
  #alone;
  /** @type {Pane | undefined} */
  #touched;
  /** @type {Finding | undefined} */
  #finding;
  /** @type {Tool} */
  #tool = "pan";
  #toggles = { invert: false, heat: false };
  /** What the heat maps depend on. */
  #draft = "";

  /** @param {import("../study/session.js").Session} session */
  constructor(session) {
    this.session = session;
    for (const tool of TOOLS) onClick(tool, () => this.use(tool));
    onClick("invert", () => this.toggle("invert"));
    onClick("heat", () => this.toggle("heat"));
    onClick("zoom-in", () => this.active?.zoom(ZOOM_STEP));
    onClick("zoom-out", () => this.active?.zoom(1 / ZOOM_STEP));
    onClick("actual-size", () => this.active?.showActualSize());
    onClick("rotate", () => this.active?.rotate());
    onClick("flip", () => this.active?.flip());
    onClick("reset", () => this.reset());
    new ResizeObserver(() => this.#arrange()).observe(byId("panes"));
    session.subscribe(() => this.#render());
  }

  /** Frontal views first. */
  get panes() {
    return [...this.#panes.values()];
  }

  /** With the prior beside the first. */
  get #all() {
    return this.panes.toSpliced(1, 0, ...(this.prior ? [this.prior] : []));
  }

  /** @param {Prior | null} prior */
  setPrior(prior) {
    this.prior = prior ? this.#open(prior.image, `/api/studies/${prior.study}`) : undefined;
    this.prior?.element.classList.add("prior");
    this.#priorName = `Prior, ${prior?.date ?? "undated"}`;
    this.#touched = undefined;
    this.#showAlone(undefined);
  }

  /** The image that the buttons and keys act on. */
  get active() {
    return (this.#alone ?? this.#touched ?? this.panes.at(0))?.canvas;
  }

  /** @param {Tool} tool A second choice of it goes back to panning. */
  use(tool) {
    this.#tool = tool === this.#tool ? "pan" : tool;
    for (const each of TOOLS) byId(each).ariaPressed = String(each === this.#tool);
    byId("panes").dataset.tool = this.#tool;
  }

  /** @param {"invert" | "heat"} name */
  toggle(name, on = !this.#toggles[name]) {
    this.#toggles[name] = on;
    byId(name).ariaPressed = String(on);
    this.#setLooks();
  }

  reset() {
    for (const pane of this.#all) {
      pane.ruler = [];
      pane.canvas.reset();
    }
    this.toggle("invert", false);
  }

  nextView() {
    this.#showAlone(this.#all[this.#alone ? this.#all.indexOf(this.#alone) + 1 : 0]);
  }

  /** @param {Finding | undefined} finding The one whose heat map is shown on demand. */
  follow(finding) {
    this.#finding = finding;
    byId("heat", HTMLButtonElement).disabled = !finding;
    this.#setLooks();
  }

  /** @param {Pane | undefined} pane */
  #showAlone(pane) {
    this.#alone = pane;
    this.#render();
  }

  /**
   * A drag draws a new ruler, or moves an end of the old one.
   * @param {Pane} pane
   * @param {Point} start
   * @returns {Drag | undefined}
   */
  #measure(pane, start) {
    const end = gripped(pane, pane.ruler, start);
    if (end < 0 && this.#tool !== "ruler") return undefined;
    const fixed = end < 0 ? pane.canvas.toImage(start) : pane.ruler[1 - end];
    return {
      move: (point) => {
        pane.ruler = [fixed, point];
        pane.render();
      },
      end: () => pane !== this.prior && this.onMeasure(pane),
    };
  }

  /** The prior and the current frontal view pan and zoom together. @param {Pane} moved */
  #link(moved) {
    const pair = [this.panes[0], this.prior];
    if (moved.canvas === this.active && pair.includes(moved))
      for (const pane of pair) pane?.canvas.follow(moved.canvas);
  }

  /** @param {StudyImage} image */
  #open(image, studyPath = this.session.path) {
    /** @type {Pane} */
    const pane = new Pane(studyPath, image, () => this.#link(pane));
    followGestures(pane.canvas, {
      touch: () => {
        this.#touched = pane;
      },
      dragWindows: () => this.#tool === "window",
      drag: (start) => this.#measure(pane, start) ?? this.onDrag(pane, start),
      click: (point) => pane !== this.prior && this.onPoint(pane, point),
    });
    pane.canvas.element.addEventListener("dblclick", () => this.#showAlone(this.#alone ? undefined : pane));
    return pane;
  }

  #render() {
    const { images, model } = this.session.study;
    const entry = (/** @type {StudyImage} */ image) => {
      const key = `${image.id} ${image.turns} ${image.damaged}`;
      return /** @type {const} */ ([key, Object.assign(this.#panes.get(key) ?? this.#open(image), { image })]);
    };
    this.#panes = new Map(images.toSorted((a, b) => rank(a) - rank(b)).map(entry));
    const panes = this.#all;
    const draft = JSON.stringify([model, images.map(({ id, in_report }) => [id, in_report])]);
    if (draft !== this.#draft) {
      // A new image must not stay out of sight.
      [this.#draft, this.#alone, this.#touched] = [draft, undefined, undefined];
      for (const pane of panes) pane.forgetHeat();
    }
    const wanted = (this.#alone ? [this.#alone] : panes).map((pane) => pane.element);
    const shown = [...byId("panes").children];
    if (wanted.length !== shown.length || wanted.some((pane, at) => pane !== shown[at]))
      byId("panes").replaceChildren(...wanted);
    const tabs = panes.map((pane, at) =>
      button(this.#name(pane), () => this.#showAlone(this.#all[at]), pane === this.#alone),
    );
    const all = button(tabs.length > 2 ? "All" : "Both", () => this.#showAlone(undefined), !this.#alone);
    fill("views", ...(tabs.length > 1 ? [all, ...tabs] : []));
    this.#arrange();
    this.#setLooks();
  }

  /** @param {Pane} pane */
  #name(pane) {
    return pane === this.prior ? this.#priorName : capitalised(imageName(this.session.study.images, pane.image.id));
  }

  /** With as many columns as make the images largest. */
  #arrange() {
    const { clientWidth, clientHeight, childElementCount: count, style } = byId("panes");
    const side = (/** @type {number} */ columns) =>
      Math.min(clientWidth / columns / 0.85, clientHeight / Math.ceil(count / columns));
    const choices = Array.from({ length: count }, (_, fewer) => count - fewer);
    style.setProperty("--columns", String(choices.sort((a, b) => side(b) - side(a))[0] ?? 1));
  }

  #setLooks() {
    const { invert, heat } = this.#toggles;
    for (const pane of this.panes) pane.setLook(this.#name(pane), invert, heat ? this.#finding : undefined);
    this.prior?.setLook(this.#priorName, invert, undefined);
  }
}
