// One image on a canvas. It is kept at 16 bits, and only what is in sight is windowed.

import { element } from "./dom.js";

/** @typedef {{width: number, height: number, pixels: Uint16Array}} Plane */

const WHITE = 65535;
const MAX_ZOOM = 40;
const HEAT_COLOUR = [255, 90, 0];
const PEAK_OPACITY = 140;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * @param {Plane} plane
 * @returns {Plane}
 */
function halved({ width: stride, height: rows, pixels: source }) {
  const [width, height] = [stride >> 1, rows >> 1];
  const pixels = new Uint16Array(width * height);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, at = 2 * y * stride; x < width; x++, at += 2) {
      pixels[to++] = (source[at] + source[at + 1] + source[at + stride] + source[at + stride + 1] + 2) >> 2;
    }
  }
  return { width, height, pixels };
}

/** @param {ImageData} data */
function toCanvas(data) {
  const canvas = new OffscreenCanvas(data.width, data.height);
  canvas.getContext("2d")?.putImageData(data, 0, 0);
  return canvas;
}

/** @param {HeatMap} map */
function heatCanvas({ side, shares }) {
  const [data, peak] = [new ImageData(side, side), Math.max(...shares)];
  for (const [cell, share] of shares.entries())
    data.data.set([...HEAT_COLOUR, (PEAK_OPACITY * share) / peak], 4 * cell);
  return toCanvas(data);
}

export class Film {
  canvas = element("canvas", "");
  title = element("p", "");
  readout = element("p", "", "Loading…");
  element = element("div", "pane", this.canvas, this.title, this.readout);
  /** The image, then each half as large as the last. @type {Plane[]} */
  #planes = [];
  /** As a multiple of the size that fits. */
  #zoom = 1;
  /** The point in the middle, in fractions of the image. */
  #centre = [0.5, 0.5];
  #level = 0.5;
  #width = 1;
  #inverted = false;
  /** @type {{frame: Frame, map: HeatMap} | null} */
  #heat = null;
  #isDue = false;

  constructor() {
    new ResizeObserver(() => this.#redraw()).observe(this.canvas);
  }

  /** @param {ArrayBuffer} bytes */
  load(bytes) {
    const [width, height] = new Uint32Array(bytes, 0, 2);
    this.#planes = [{ width, height, pixels: new Uint16Array(bytes, 8) }];
    this.#redraw();
  }

  /** CSS pixels for each of the image's. */
  get #scale() {
    const [{ width, height }] = this.#planes;
    return this.#zoom * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  /**
   * In CSS pixels, like the next two.
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    if (this.#planes.length === 0) return;
    const [{ width, height }] = this.#planes;
    const moves = [right / width, down / height];
    this.#centre = this.#centre.map((fraction, axis) => clamp(fraction - moves[axis] / this.#scale, 0, 1));
    this.#redraw();
  }

  /**
   * The point this far from the middle stays where it is.
   * @param {number} factor
   */
  zoom(factor, right = 0, down = 0) {
    const before = this.#zoom;
    this.#zoom = clamp(before * factor, 0.1, MAX_ZOOM);
    const shrink = 1 - this.#zoom / before;
    this.pan(right * shrink, down * shrink);
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  window(right, down) {
    this.#level = clamp(this.#level + (down * this.#width) / 400, 0, 1);
    this.#width = clamp(this.#width * Math.exp(right / 200), 0.005, 3);
    this.#redraw();
  }

  showActualSize() {
    if (this.#planes.length > 0 && this.#scale > 0) this.zoom(1 / (this.#scale * devicePixelRatio));
  }

  reset() {
    [this.#zoom, this.#centre, this.#level, this.#width] = [1, [0.5, 0.5], 0.5, 1];
    this.#redraw();
  }

  /**
   * @param {boolean} inverted
   * @param {{frame: Frame, map: HeatMap} | null} heat
   */
  setLook(inverted, heat) {
    if (inverted === this.#inverted && heat?.map === this.#heat?.map) return;
    [this.#inverted, this.#heat] = [inverted, heat];
    this.#redraw();
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (this.#planes.length > 0 && this.canvas.clientWidth > 0) this.#draw();
    });
  }

  /** Opaque grey for each stored value, as little-endian RGBA. */
  #shades() {
    const shades = new Uint32Array(WHITE + 1);
    for (let value = 0; value <= WHITE; value++) {
      const grey = Math.round(255 * clamp((value / WHITE - this.#level) / this.#width + 0.5, 0, 1));
      shades[value] = 0xff000000 + 0x010101 * (this.#inverted ? 255 - grey : grey);
    }
    return shades;
  }

  /**
   * The smallest plane that has a pixel for each of the screen's.
   * @param {number} scale
   */
  #planeFor(scale) {
    const [{ width, height }] = this.#planes;
    const halvings = Math.floor(clamp(-Math.log2(scale), 0, Math.log2(Math.min(width, height))));
    while (this.#planes.length <= halvings) this.#planes.push(halved(this.#planes[this.#planes.length - 1]));
    return { ...this.#planes[halvings], step: scale * 2 ** halvings };
  }

  #draw() {
    const { canvas } = this;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const context = canvas.getContext("2d");
    if (!context) return;
    const [[whole], scale] = [this.#planes, this.#scale * devicePixelRatio];
    const [width, height] = [whole.width * scale, whole.height * scale];
    const left = Math.round(canvas.width / 2 - this.#centre[0] * width);
    const top = Math.round(canvas.height / 2 - this.#centre[1] * height);

    const { width: stride, height: rows, pixels, step } = this.#planeFor(scale);
    const [x0, x1] = [Math.floor(-left / step), Math.ceil((canvas.width - left) / step)].map((x) =>
      clamp(x, 0, stride),
    );
    const [y0, y1] = [Math.floor(-top / step), Math.ceil((canvas.height - top) / step)].map((y) => clamp(y, 0, rows));
    if (x1 === x0 || y1 === y0) return;
    const data = new ImageData(x1 - x0, y1 - y0);
    const [shown, shades] = [new Uint32Array(data.data.buffer), this.#shades()];
    for (let y = y0, to = 0; y < y1; y++) {
      for (let at = y * stride + x0; at < y * stride + x1; at++) shown[to++] = shades[pixels[at]];
    }
    context.drawImage(toCanvas(data), left + x0 * step, top + y0 * step, data.width * step, data.height * step);

    if (this.#heat) {
      const { frame, map } = this.#heat;
      const size = [(frame.right - frame.left) * width, (frame.bottom - frame.top) * height];
      context.imageSmoothingQuality = "high";
      context.drawImage(heatCanvas(map), left + frame.left * width, top + frame.top * height, size[0], size[1]);
    }
    const [zoom, level, range] = [scale, this.#level, this.#width].map((share) => Math.round(100 * share));
    this.readout.textContent = `${whole.width} × ${whole.height} · zoom ${zoom}% · level ${level}, width ${range}`;
  }
}
