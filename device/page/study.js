// The study page: its parts, its banners and its keys.

import { json, poll } from "./api.js";
import { ask, button, element, fill, isShortcut, onClick } from "./dom.js";
import { FindingList } from "./findings.js";
import { Report } from "./report.js";
import { Session } from "./session.js";
import { Signing } from "./signing.js";
import { Typing } from "./typing.js";
import { Viewer, ZOOM_STEP } from "./viewer.js";
import { capitalised, patientDetails, patientName, standing } from "./words.js";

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

/**
 * @param {string} tone
 * @param {...import("./dom.js").Child} content
 */
const banner = (tone, ...content) => element("p", `banner ${tone}`, ...content);

/** @param {Session} session */
function renderHeading(session) {
  const { study, notice, news, isOpen } = session;
  fill("patient", patientName(study));
  fill("details", ...patientDetails(study, study.study_date && `taken ${study.study_date}`));
  fill("standing", standing(study));
  document.querySelector("main")?.classList.toggle("by-hand", study.findings.length === 0);
  const mayRetry = isOpen && !study.revising && study.images.some((image) => image.failed);
  fill(
    "banners",
    notice &&
      banner(
        "danger",
        notice,
        button("Dismiss", () => session.tell("")),
      ),
    news &&
      banner(
        "warning",
        news,
        button("Show the new revision", () => session.showNewer()),
      ),
    study.revising && banner("warning", "An image is being analysed."),
    isOpen &&
      study.reason &&
      banner("warning", `Not analysed: ${study.reason}. This is not a normal result. You can report it by hand.`),
    mayRetry &&
      banner(
        "warning",
        "An image could not be read.",
        button("Try again", () => session.retry()),
      ),
    ...study.flags.map((flag) => banner("warning", flag)),
  );
}

/** @param {Session} session */
function open(session) {
  const viewer = new Viewer(session);
  const findings = new FindingList(session, (finding) => viewer.follow(finding));
  const typing = new Typing(session);
  const signing = new Signing(session, typing, findings);
  new Report(session, typing);
  session.subscribe(() => renderHeading(session));
  onClick("show-keys", () => ask("keys"));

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
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const act = key in WORDS ? () => findings.set(WORDS[key]) : keys[key];
    // A key that is held down must not decide or sign anything.
    if (event.repeat && key === "enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
    if (!act || !isShortcut(event)) return;
    event.preventDefault();
    if (!event.repeat || !/^\w$/.test(key)) act();
  });
  poll(() => session.refresh());
}

await json(`/api${location.pathname}`).then(
  (study) => open(new Session(study)),
  (error) => {
    document.querySelector("main")?.remove();
    fill("banners", banner("danger", `${capitalised(error.message)}.`));
  },
);
