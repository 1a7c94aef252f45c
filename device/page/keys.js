// The study page's keys. Prose that is typed outside the text box must not pass for them.

import { ask, byId, isShortcut } from "./dom.js";
import { ZOOM_STEP } from "./viewer.js";

/** @type {Record<string, string>} */
const WORDS = {
  p: "present",
  u: "uncertain",
  a: "absent",
  o: "omitted",
  l: "left",
  r: "right",
  b: "bilateral",
  1: "mild",
  2: "moderate",
  3: "severe",
};
/** Letters that are closer together than this are one burst of typing. */
const BURST_MILLISECONDS = 700;

/**
 * @param {object} page
 * @param {import("./session.js").Session} page.session
 * @param {import("./viewer.js").Viewer} page.viewer
 * @param {import("./findings.js").FindingList} page.findings
 * @param {import("./typing.js").Typing} page.typing
 * @param {import("./signing.js").Signing} page.signing
 */
export function listenForKeys({ session, viewer, findings, typing, signing }) {
  /** @type {Record<string, () => void>} */
  const keys = {
    arrowdown: () => findings.move(1),
    arrowup: () => findings.move(-1),
    m: () => findings.reset(),
    n: () => findings.markRestAbsent(),
    t: () => typing.focus(),
    s: () => signing.sign(),
    h: () => viewer.toggle("heat"),
    i: () => viewer.toggle("invert"),
    v: () => viewer.nextView(),
    "+": () => viewer.active?.zoom(ZOOM_STEP),
    "-": () => viewer.active?.zoom(1 / ZOOM_STEP),
    0: () => viewer.reset(),
    "?": () => ask("keys"),
  };
  let burst = { last: -Infinity, isProse: false, before: Promise.resolve(session.study), upheavals: 0 };

  async function undoBurst() {
    const { before, upheavals } = burst;
    burst.isProse = true;
    // It also keeps a signature that the burst asked for from being offered.
    session.failures++;
    await session.settled();
    const old = (await before).findings;
    const isChanged = JSON.stringify(old) !== JSON.stringify(session.study.findings);
    if (isChanged && upheavals === session.upheavals && !(await findings.restore(old))) return;
    session.tell("You typed outside the text box, so those keys changed nothing. Press T to type.");
  }

  addEventListener("pointerdown", () => {
    burst.last = -Infinity;
  });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // A key that is held down must not decide or sign anything.
    if (event.repeat && key === "enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
    if (!isShortcut(event)) return;
    const act = key in WORDS ? () => findings.set(WORDS[key]) : keys[key];
    if (key.length === 1) {
      const isNew = event.timeStamp - burst.last > BURST_MILLISECONDS;
      if (isNew)
        burst = {
          last: 0,
          isProse: false,
          before: session.settled().then(() => session.study),
          upheavals: session.upheavals,
        };
      burst.last = event.timeStamp;
      const hasClosedDialog = event.target instanceof Node && byId("signing").contains(event.target);
      const isStray = key === " " ? !isNew : !act && /\p{L}/u.test(key);
      if ((isStray || hasClosedDialog) && !burst.isProse) undoBurst();
      if (burst.isProse) return event.preventDefault();
    }
    if (!act) return;
    event.preventDefault();
    if (!event.repeat || !/^\w$/.test(key)) act();
  });
}
