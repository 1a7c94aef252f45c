// Whose study it is, and all that its reader has to be told about it.

import { user } from "../api.js";
import { banner, button, byId, element, fill, onClick } from "../dom.js";
import { advice, manage, stillToHear } from "../manage.js";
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
    const failure = await session.send(path, method, body);
    if (failure) throw failure;
    if (next) location.replace(`/studies/${next}`);
  });
}

/**
 * About the study, for as long as it holds.
 * @param {Session} session
 * @param {import("./selection.js").Selection} selection
 */
function warnings(session, selection) {
  const { study, canAct } = session;
  const isOpen = canAct && !session.isSigned;
  const failed = study.images.filter((image) => image.failed).map(({ id }) => imageName(study.images, id));
  const keep = (/** @type {Finding} */ { id, name }) =>
    selection.outbox.command((post) => post(`keeping the ${name}`, { do: "keep", finding: id }));
  const tell = () => {
    session.isReopened = true;
    byId("sign").click();
  };
  const mend = (/** @type {string} */ label) => user.can_sign && button(label, () => putRight(session));
  return [
    study.dismissed !== null && banner("warning", `Dismissed: ${study.dismissed}.`, mend("Restore…")),
    study.uncommunicated &&
      banner("danger", "Critical result, not yet communicated.", user.can_sign && button("Say who was told…", tell)),
    study.to_hear.length > 0 && banner("danger", stillToHear(study), mend("Say that they were told…")),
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
    ...study.flags.map((flag, at) => banner("warning", flag, at === 0 && study.needs_check && mend("Check…"))),
    isOpen && study.withdrawals.length > 0 && banner("plain", `Withdrawn: ${study.withdrawals.at(-1)?.reason}.`),
    ...study.quality.filter(({ flaw }) => flaw !== "mirrored").map((limit) => banner("warning", limitInWords(limit))),
    ...study.findings.map((finding) => {
      const kept =
        canAct &&
        Object.assign(
          button("Keep mine", () => keep(finding)),
          { value: finding.id },
        );
      return finding.reopened && banner("danger", `${capitalised(finding.name)}: ${finding.reopened}`, kept);
    }),
    study.amending && banner("warning", "This report has an addendum that is not signed. Nobody has been sent it."),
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
  byId("manage").hidden = !user.can_sign;
  document.querySelector("main")?.classList.toggle("by-hand", study.findings.length === 0);
  fill("order", ...orderLines(study));
  const seen = button("Seen", () => {
    session.news = [];
    session.render();
  });
  fill("news", news.length > 0 && banner("warning", [...new Set(news)].join("\n"), seen));
  const close = button("Close", () => session.tell(""));
  fill("notice", notice && banner(notice.tone, notice.text, close));
}

/**
 * @param {Session} session
 * @param {import("./selection.js").Selection} selection
 */
export function showHeading(session, selection) {
  onClick("manage", () => putRight(session));
  session.subscribe(() => {
    render(session);
    fill("warnings", ...warnings(session, selection));
  });
}
