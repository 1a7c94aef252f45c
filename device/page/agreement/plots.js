// An estimate with its interval, and how estimates move from month to month.

import { shape } from "../viewer/overlay.js";

/** @typedef {{value: number, interval: number[]}} Estimate */
/** @typedef {{name: string, kind: string, points: (Estimate | null)[]}} Series */

const TREND = { width: 1200, height: 220, left: 44, right: 30, top: 30, bottom: 26 };
const MAX_MONTH_LABELS = 12;

/** @param {number} share */
const along = (share) => `${100 * share}%`;

/**
 * On a scale from 0 to 1.
 * @param {Estimate} estimate
 * @param {number | null} mark A value to compare it with.
 */
export function intervalPlot({ value, interval: [low, high] }, mark) {
  return shape(
    "svg",
    { class: "interval", "aria-hidden": "true" },
    shape("line", { class: "axis", x1: 0, x2: "100%", y1: 6, y2: 6 }),
    ...(mark === null ? [] : [shape("line", { class: "mark", x1: along(mark), x2: along(mark), y1: 0, y2: 12 })]),
    shape("line", { class: "span", x1: along(low), x2: along(high), y1: 6, y2: 6 }),
    shape("circle", { cx: along(value), cy: 6, r: 3.5 }),
  );
}

/**
 * @param {string[]} months
 * @param {Series[]} series Each with a point for each month.
 */
export function trendPlot(months, series) {
  const { width, height, left, right, top, bottom } = TREND;
  const x = (/** @type {number} */ at) => left + ((at + 0.5) * (width - left - right)) / months.length;
  const y = (/** @type {number} */ share) => top + (1 - share) * (height - top - bottom);
  const grid = [0, 0.5, 1].flatMap((share) => [
    shape("line", { class: "axis", x1: left, x2: width - right, y1: y(share), y2: y(share) }),
    shape("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, along(share)),
  ]);
  const step = Math.ceil(months.length / MAX_MONTH_LABELS);
  const labels = months.flatMap((month, at) =>
    at % step === 0 ? [shape("text", { x: x(at), y: height - 6, "text-anchor": "middle" }, month)] : [],
  );
  const lines = series.map(({ name, kind, points }, place) => {
    // Side by side, so that their intervals do not hide each other.
    const shift = 6 * (place - (series.length - 1) / 2);
    const known = points.flatMap((point, at) => (point ? [{ ...point, cx: x(at) + shift }] : []));
    return shape(
      "g",
      { class: kind },
      shape("text", { x: left + 150 * place, y: 14 }, `● ${name}`),
      shape("polyline", { points: known.map(({ cx, value }) => [cx, y(value)]).join(" ") }),
      ...known.flatMap(({ cx, value, interval: [low, high] }) => [
        shape("line", { class: "span", x1: cx, x2: cx, y1: y(low), y2: y(high) }),
        shape("circle", { cx, cy: y(value), r: 3.5 }),
      ]),
    );
  });
  const attributes = { class: "trend", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "By month" };
  return shape("svg", attributes, ...grid, ...labels, ...lines);
}
