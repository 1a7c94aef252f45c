// The study's images, with the tools and gestures that move them.

import { call, json } from "./api.js";
import { button, byId, fill, onClick } from "./dom.js";
import { Film } from "./film.js";
import { capitalised } from "./words.js";

/** @typedef {{film: Film, image: StudyImage, heat?: Promise<HeatMaps | null>}} Pane */

export const ZOOM_STEP = 1.4;

/** @param {StudyImage} image */
const rank = ({ view }) => ["frontal", "lateral", null].indexOf(view);

/**
 * @param {Film} film
 * @param {() => boolean} dragWindows
 * @param {() => void} onTouch
 */
function followGestures(film, dragWindows, onTouch) {
  const { canvas } = film;
  /** From the canvas's middle. @type {Map<number, number[]>} */
  const pointers = new Map();
  const place = (/** @type {MouseEvent} */ event) => [
    event.offsetX - canvas.clientWidth / 2,
    event.offsetY - canvas.clientHeight / 2,
  ];
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", (event) => {
    onTouch();
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const [before, [x, y]] = [pointers.get(event.pointerId), place(event)];
    if (!before) return;
    const other = [...pointers.values()].find((point) => point !== before);
    pointers.set(event.pointerId, [x, y]);
    if (other) {
      const [old, fresh] = [before, [x, y]].map((point) => Math.hypot(point[0] - other[0], point[1] - other[1]) + 1);
      film.pan((x - before[0]) / 2, (y - before[1]) / 2);
      film.zoom(fresh / old, (x + other[0]) / 2, (y + other[1]) / 2);
    } else if (dragWindows() || event.shiftKey || event.buttons === 2) {
      film.window(x - before[0], y - before[1]);
    } else {
      film.pan(x - before[0], y - before[1]);
    }
  });
  const zoom = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    onTouch();
    const [x, y] = place(event);
    film.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), x, y);
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}

export class Viewer {
  /** By image and turns. @type {Map<string, Pane>} */
  #panes = new Map();
  /** The key of the pane that is shown alone. */
  #alone = "";
  /** @type {Film | undefined} */
  #touched;
  /** @type {Finding | undefined} */
  #finding;
  #toggles = { invert: false, heat: false, window: false };

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    onClick("pan", () => this.toggle("window", false));
    onClick("window", () => this.toggle("window", true));
    onClick("invert", () => this.toggle("invert"));
    onClick("heat", () => this.toggle("heat"));
    onClick("zoom-in", () => this.active?.zoom(ZOOM_STEP));
    onClick("zoom-out", () => this.active?.zoom(1 / ZOOM_STEP));
    onClick("actual-size", () => this.active?.showActualSize());
    onClick("reset", () => this.reset());
    new ResizeObserver(() => this.#arrange()).observe(byId("panes"));
    session.subscribe(() => this.#render());
  }

  get active() {
    return (this.#panes.get(this.#alone)?.film ?? this.#touched) || [...this.#panes.values()][0]?.film;
  }

  /** @param {"invert" | "heat" | "window"} name */
  toggle(name, on = !this.#toggles[name]) {
    this.#toggles[name] = on;
    byId(name).ariaPressed = String(on);
    byId("pan").ariaPressed = String(!this.#toggles.window);
    this.#dress();
  }

  reset() {
    for (const { film } of this.#panes.values()) film.reset();
    this.toggle("invert", false);
  }

  nextView() {
    const keys = [...this.#panes.keys()];
    this.#showAlone(keys[keys.indexOf(this.#alone) + 1] ?? "");
  }

  /** @param {Finding | undefined} finding The one whose heat map is shown on demand. */
  follow(finding) {
    this.#finding = finding;
    byId("heat").hidden = !finding;
    this.#dress();
  }

  /** @param {string} key */
  #showAlone(key) {
    this.#alone = key;
    this.#render();
  }

  /**
   * @param {StudyImage} image
   * @param {string} key
   */
  #open(image, key) {
    const film = new Film();
    followGestures(
      film,
      () => this.#toggles.window,
      () => {
        this.#touched = film;
      },
    );
    film.canvas.addEventListener("dblclick", () => this.#showAlone(this.#alone ? "" : key));
    const load = () =>
      call(`${this.session.path}/images/${image.id}`, { background: true })
        .then(async (response) => film.load(await response.arrayBuffer()))
        .catch((error) => {
          film.readout.textContent = `This image cannot be shown: ${error.message}.`;
          if (error.code !== "invalid" && error.code !== "unknown") setTimeout(load, 3000);
        });
    load();
    return film;
  }

  #render() {
    const images = this.session.study.images.toSorted((a, b) => rank(a) - rank(b));
    const pane = (/** @type {StudyImage} */ image) => {
      const key = `${image.id} ${image.turns}`;
      const old = this.#panes.get(key);
      const heat = old?.image.in_report ? old.heat : undefined;
      return /** @type {const} */ ([key, { film: old?.film ?? this.#open(image, key), image, heat }]);
    };
    this.#panes = new Map(images.map(pane));
    if (!this.#panes.has(this.#alone)) this.#alone = "";
    const films = [...this.#panes]
      .filter(([key]) => !this.#alone || key === this.#alone)
      .map(([, { film }]) => film.element);
    const shown = [...byId("panes").children];
    if (films.length !== shown.length || films.some((film, at) => film !== shown[at]))
      byId("panes").replaceChildren(...films);
    const tabs = [...this.#panes].map(([key, { image }]) =>
      button(this.#name(image), () => this.#showAlone(key), key === this.#alone),
    );
    const all = button(tabs.length > 2 ? "All" : "Both", () => this.#showAlone(""), !this.#alone);
    fill("views", ...(tabs.length > 1 ? [all, ...tabs] : []));
    this.#arrange();
    this.#dress();
  }

  /**
   * Notes count the images in the order in which they came.
   * @param {StudyImage} image
   */
  #name(image) {
    const { images } = this.session.study;
    const number = images.findIndex(({ id }) => id === image.id) + 1;
    const isOnly = image.view && images.filter(({ view }) => view === image.view).length === 1;
    return capitalised(image.view ?? "image") + (isOnly ? "" : ` ${number}`);
  }

  /** With as many columns as make the images largest. */
  #arrange() {
    const { clientWidth, clientHeight, childElementCount: count, style } = byId("panes");
    const side = (/** @type {number} */ columns) =>
      Math.min(clientWidth / columns / 0.85, clientHeight / Math.ceil(count / columns));
    const choices = Array.from({ length: count }, (_, fewer) => count - fewer);
    style.setProperty("--columns", String(choices.sort((a, b) => side(b) - side(a))[0] ?? 1));
  }

  #dress() {
    for (const pane of this.#panes.values()) this.#dressPane(pane);
  }

  /** @param {Pane} pane */
  async #dressPane(pane) {
    const { film, image } = pane;
    const wanted = () => (this.#toggles.heat && image.view === "frontal" ? this.#finding : undefined);
    if (wanted()) pane.heat ??= json(`${this.session.path}/images/${image.id}/heat`).catch(() => null);
    const [maps, finding] = [await pane.heat, wanted()];
    const map = finding && maps?.maps[finding.id];
    film.setLook(this.#toggles.invert, maps && map ? { frame: maps.frame, map } : null);
    const heatNote =
      finding && (map ? `where the model looked for ${finding.name}` : `no heat map for ${finding.name}`);
    const notes = [image.turns > 0 && `turned ${90 * image.turns}°`, !image.in_report && "not in the report", heatNote];
    film.title.textContent = [this.#name(image), ...notes].filter(Boolean).join(" · ");
  }
}
