// Where the pointer rests. `:hover` is not enough: Firefox forgets it while the element under the pointer is replaced.

/** @type {[number, number] | undefined} */
let position;
/** @type {(() => void)[]} */
const watchers = [];

/** @param {[number, number] | undefined} now */
function moveTo(now) {
  position = now;
  for (const watcher of watchers) watcher();
}

for (const kind of /** @type {const} */ (["pointerover", "pointermove", "pointerdown"]))
  addEventListener(kind, (event) => moveTo([event.clientX, event.clientY]), { capture: true });
document.documentElement.addEventListener("mouseleave", () => moveTo(undefined));

/** Even if a menu covers it for the moment. @param {Element} element */
export const isUnderPointer = (element) =>
  position !== undefined && document.elementsFromPoint(...position).includes(element);

/**
 * @param {Element} element
 * @param {() => void} act
 */
export function whenPointerLeaves(element, act) {
  let wasOver = false;
  watchers.push(() => {
    const hasLeft = wasOver && !isUnderPointer(element);
    wasOver = isUnderPointer(element);
    if (hasLeft) act();
  });
}
