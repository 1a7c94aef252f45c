// The study page: its parts and its banners.

import { json, poll } from "./api.js";
import { ask, button, element, fill, onClick } from "./dom.js";
import { FindingList } from "./findings.js";
import { listenForKeys } from "./keys.js";
import { Report } from "./report.js";
import { Session } from "./session.js";
import { Signing } from "./signing.js";
import { Typing } from "./typing.js";
import { Viewer } from "./viewer.js";
import { capitalised, patientDetails, patientName, standing } from "./words.js";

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

  listenForKeys({ session, viewer, findings, typing, signing });
  poll(() => session.refresh());
}

await json(`/api${location.pathname}`).then(
  (study) => open(new Session(study)),
  (error) => {
    document.querySelector("main")?.remove();
    fill("banners", banner("danger", `${capitalised(error.message)}.`));
  },
);
