// Whose study it is, and all that its reader has to be told about it.

import { user } from "../api.js";
import { banner, button, byId, element, fill, onClick } from "../dom.js";
import { advice, manage } from "../manage.js";
import {
  capitalised,
  imageName,
  limitInWords,
  openedBy,
  patientDetails,
  patientName,
  personName,
  standing,
} from "../words.js";

/** @typedef {import("./session.js").Session} Session */

/** @param {Session} session */
function putRight(session) {
  manage(session.study, async ({ path, method, body, next }) => {
    const failure = await session.send(path, method, () => body);
    if (failure) throw failure;
    if (next) location.replace(`/studies/${next}`);
  });
}

/**
 * About the study, for as long as it holds.
 * @param {Session} session
 */
function warnings(session) {
  const { study, isOpen } = session;
  const failed = study.images.filter((image) => image.failed).map(({ id }) => imageName(study.images, id));
  const reopened = study.findings.filter((finding) => finding.reopened);
  const mend = (/** @type {string} */ label) => user.can_sign && button(label, () => putRight(session));
  return [
    study.dismissed !== null && banner("warning", `Dismissed: ${study.dismissed}.`, mend("Restore…")),
    study.uncommunicated &&
      banner(
        "danger",
        "Critical result, not yet communicated.",
        user.can_sign && button("Say who was told…", () => byId("sign").click()),
      ),
    study.readers.length > 0 && study.status !== "signed" && banner("warning", `${openedBy(study.readers)}.`),
    study.revising && banner("warning", "An image is being analysed."),
    isOpen && !study.has_patient && banner("warning", "This study has no patient.", mend("Give it one…")),
    isOpen &&
      study.reason &&
      banner(
        "warning",
        `Not analysed: ${study.reason}. This is not a normal result. ${advice(study)}`,
        mend("Dismiss or join…"),
      ),
    isOpen &&
      !study.revising &&
      failed.length > 0 &&
      banner(
        "warning",
        `Could not be read: ${failed.join(", ")}.`,
        button("Try again", () => session.act("/retry", "Not tried again.")),
      ),
    ...study.flags.map((flag) => banner("warning", flag)),
    ...study.quality.filter(({ flaw }) => flaw !== "mirrored").map((limit) => banner("warning", limitInWords(limit))),
    ...reopened.map(({ name }) =>
      banner("danger", `A new image speaks against your edit of ${name}. Look at it, and answer again.`),
    ),
  ];
}

/** @param {Study} study */
function orderLines({ order, comparison }) {
  const lines = [
    ["Indication", order.reason],
    ["History", order.history],
    ["From", [order.referrer && personName(order.referrer), order.location].filter(Boolean).join(" · ")],
    ["Order", [order.priority, order.placer_number, order.filler_number].filter(Boolean).join(" · ")],
    ["Comparison", comparison && (comparison.date ?? "an undated study")],
  ];
  return lines.flatMap(([label, value]) => (value ? [element("dt", "", label), element("dd", "", value)] : []));
}

/** @param {Session} session */
function render(session) {
  const { study, notice, news } = session;
  document.title = `Study ${study.study} · Plainfilm`;
  fill("patient", patientName(study));
  fill("patient-details", ...patientDetails(study, study.study_date && `taken ${study.study_date}`));
  fill("standing", study.stat && element("span", "chip danger", "STAT"), " ", standing(study));
  byId("manage").hidden = !user.can_sign || study.status === "signed";
  document.querySelector("main")?.classList.toggle("by-hand", study.findings.length === 0);
  fill("order", ...orderLines(study));
  fill("warnings", ...warnings(session));
  const seen = (/** @type {string} */ item) => () => {
    news.delete(item);
    session.render();
  };
  fill("news", ...[...news].map((item) => banner("warning", item, button("Seen", seen(item)))));
  fill(
    "notice",
    notice &&
      banner(
        "danger",
        capitalised(notice),
        button("Close", () => session.tell("")),
      ),
  );
}

/** @param {Session} session */
export function showHeading(session) {
  onClick("manage", () => putRight(session));
  session.subscribe(() => render(session));
}
