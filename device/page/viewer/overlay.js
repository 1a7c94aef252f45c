// Lines and marks over an image.

/** @typedef {import("./canvas.js").Point} Point */

/**
 * A line, or with one point a ring. Its points are in fractions of the image.
 * @typedef {{kind: string, points: Point[], label: string}} Mark
 */

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {Mark} mark
 * @param {import("./canvas.js").ImageCanvas} canvas
 */
export function drawn({ kind, points, label }, canvas) {
  const shown = points.map((point) => canvas.toScreen(point));
  const radius = points.length === 1 ? 16 : 3;
  const x = (shown[0][0] + shown[shown.length - 1][0]) / 2;
  // Clear of what it marks: a ring's label is above it, and a line's below.
  const y = points.length === 1 ? shown[0][1] - radius - 8 : Math.max(...shown.map((point) => point[1])) + 34;
  return shape(
    "g",
    { class: kind },
    shape("polyline", { points: shown.join(" ") }),
    ...shown.map(([cx, cy]) => shape("circle", { cx, cy, r: radius })),
    shape("text", { x, y }, label),
  );
}
