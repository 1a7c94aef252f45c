// The mouse, the wheel and fingers on one image.

/** @typedef {import("./canvas.js").Point} Point */

/**
 * What a drag does in place of panning. Its points are in fractions of the image.
 * @typedef {{move: (point: Point) => void, end: () => void}} Drag
 */

/**
 * @typedef {object} Handlers
 * @property {() => void} touch
 * @property {() => boolean} dragWindows
 * @property {(start: Point) => Drag | undefined} drag Its point is on the screen.
 * @property {(point: Point) => void} click Its point is on the image.
 */

/** A pointer that moves less than this has clicked. */
const CLICK_PIXELS = 4;

/**
 * @param {Point} a
 * @param {Point} b
 */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/**
 * @param {import("./canvas.js").ImageCanvas} canvas
 * @param {Handlers} handlers
 */
export function followGestures(canvas, handlers) {
  const { element } = canvas;
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** Where the only pointer went down, until it has moved. @type {Point | undefined} */
  let start;
  /** @type {Drag | undefined} */
  let drag;
  const place = (/** @type {MouseEvent} */ event) => /** @type {Point} */ ([event.offsetX, event.offsetY]);

  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("pointerdown", (event) => {
    handlers.touch();
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    start = pointers.size === 1 && event.button === 0 && !event.shiftKey ? place(event) : undefined;
  });
  element.addEventListener("pointerup", () => {
    const point = start && canvas.toImage(start);
    if (point?.every((fraction) => fraction > 0 && fraction < 1)) handlers.click(point);
  });
  element.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    drag?.end();
    [start, drag] = [undefined, undefined];
  });
  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), place(event)];
    if (!before || (start && distance(start, now) < CLICK_PIXELS)) return;
    if (start) [drag, start] = [handlers.drag(start), undefined];
    const other = [...pointers.values()].find((point) => point !== before);
    const [right, down] = [now[0] - before[0], now[1] - before[1]];
    pointers.set(event.pointerId, now);
    if (other) {
      canvas.pan(right / 2, down / 2);
      const factor = (distance(now, other) + 1) / (distance(before, other) + 1);
      canvas.zoom(factor, [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
    } else if (drag) {
      drag.move(canvas.toImage(now));
    } else if (handlers.dragWindows() || event.shiftKey || event.buttons === 2) {
      canvas.window(right, down);
    } else {
      canvas.pan(right, down);
    }
  });
  const zoom = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    handlers.touch();
    canvas.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), place(event));
  };
  element.addEventListener("wheel", zoom, { passive: false });
}
