// The report beside the findings: its text and what changed in it, contradictions and signatures.

import { banner, button, byId, element, fill } from "../dom.js";
import { capitalised, counted, isRaised, personName, when } from "../words.js";

/** @typedef {import("./session.js").Session} Session */
/** @typedef {import("./typing.js").Typing} Typing */

/** @param {string} text */
const sentences = (text) => text.split(/(?<=(?<!(?:^|\s)\d+)\.)(?=\s)/).filter((one) => one.trim());

/** @param {string} sentence Without its number in the impression, which changes with the others. */
const gist = (sentence) => sentence.trim().replace(/^\d+\. /, "");

/**
 * As it is sent.
 * @param {ReportText} text
 * @returns {Typed}
 */
export function wholeText({ report, impression, typed }) {
  return {
    findings: `${report}\n${typed.findings.trim()}`.trim(),
    impression: `${typed.impression.trim()}\n${impression}`.trim(),
  };
}

/** @param {Study} study */
export function comments({ findings, notes, reason, status }) {
  const unassessed = findings.filter(({ state }) => state === "not_assessed").map(({ name }) => name);
  const byHand =
    reason && `${status === "signed" ? "Reported" : "To be reported"} by hand. The model gave no findings: ${reason}.`;
  const summary = element("summary", "", `Not assessed: ${counted(unassessed.length, "finding")}`);
  return [
    ...[byHand, ...notes].map((comment) => comment && element("p", "quiet", comment)),
    unassessed.length > 0 && element("details", "quiet", summary, `${capitalised(unassessed.join(", "))}.`),
  ];
}

/**
 * @param {Field} field
 * @param {string} before
 * @param {string} now
 */
function showChange(field, before, now) {
  const [old, fresh] = [before, now].map((text) => sentences(text).map(gist));
  const marked = (/** @type {string} */ one) =>
    old.includes(gist(one)) ? [one] : [one.match(/^\s*/)?.[0], element("ins", "", one.trim())];
  fill(`drafted-${field}`, ...sentences(now).flatMap(marked));
  fill(`removed-${field}`, old.filter((one) => !fresh.includes(one)).join(" "));
}

/** @param {DeliveryView} delivery */
function deliveryLines({ destination, delivered, next_attempt, last_error, formats }) {
  const inState = (/** @type {string} */ wanted) => formats.filter(({ state }) => state === wanted);
  const names = (/** @type {string} */ state) => {
    const some = inState(state).map(({ format }) => format.replaceAll(/[-_]/g, " "));
    return some.length > 0 && some.length < formats.length ? ` (${some.join(", ")})` : "";
  };
  const waits = next_attempt !== null && (inState("waiting").length > 0 || inState("refused").length === 0);
  return [
    (delivered || inState("delivered").length > 0) &&
      element("p", "good", `Delivered to ${destination}${names("delivered")}`),
    waits && !last_error && element("p", "quiet", `On its way to ${destination}${names("waiting")}`),
    waits &&
      last_error &&
      element(
        "p",
        "danger",
        `Not delivered to ${destination}${names("waiting")}: ${last_error}. It stays in the queue.`,
      ),
    inState("refused").length > 0 &&
      element(
        "p",
        delivered ? "quiet" : "danger",
        `Refused by ${destination}${names("refused")}: ${inState("refused")[0].reason}`,
      ),
    inState("superseded").length > 0 &&
      element("p", "quiet", `Superseded before it reached ${destination}${names("superseded")}`),
  ];
}

/**
 * @param {Signature} signature
 * @param {Study} study
 */
function signatureCard({ by, at, addendum, deliveries }, study) {
  const lines = deliveries.flatMap(deliveryLines);
  const unsent = study.has_destination ? "Not sent yet" : "Not sent: no destination is set up";
  const isGivenUp = study.delivery === "given_up";
  return element(
    "div",
    "signature",
    element("p", "", `${addendum ? "Addendum signed" : "Signed"} by ${personName(by)}, ${when(at)}`),
    addendum && element("p", "prose", addendum.text),
    ...lines,
    (lines.length === 0 || isGivenUp) &&
      element("p", "warning", isGivenUp ? "A delivery of this study was given up" : unsent),
  );
}

/**
 * Where typed text and the findings disagree, and what it says that is not coded.
 * @param {ReportText | null} text
 * @param {import("./findings.js").Findings} findings
 * @param {Typing} [typing] With it, a sentence that is coded moves to its finding, so that nothing is said twice.
 */
export function showChecks(text, findings, typing) {
  const all = [...(text?.contradictions ?? []), ...(text?.codings ?? [])];
  const offer = (/** @type {"warning" | "plain"} */ tone, /** @type {TextCheck} */ check) => {
    const apply = () => {
      const [first, ...others] = check.occurrences;
      const isAlone = others.length === 0 && all.filter(({ sentence }) => sentence === check.sentence).length === 1;
      const moves = isAlone && isRaised(first.state) && typing?.take(check.sentence);
      findings.set(check.finding, moves ? [{ ...first, sentence: check.sentence }] : check.occurrences);
      findings.select(check.finding);
    };
    return banner(tone, check.text, Object.assign(button(check.action, apply), { value: check.fix }));
  };
  fill("contradictions", ...(text?.contradictions ?? []).map((check) => offer("warning", check)));
  fill("codings", ...(text?.codings ?? []).map((check) => offer("plain", check)));
}

export class Report {
  /** @type {Study | undefined} */
  #shown;

  /**
   * @param {Session} session
   * @param {import("./findings.js").Findings} findings
   * @param {Typing} typing
   */
  constructor(session, findings, typing) {
    this.session = session;
    this.findings = findings;
    this.typing = typing;
    session.subscribe(() => this.#render());
  }

  #render() {
    const { study, isOpen } = this.session;
    const before = this.#shown?.revision ? this.#shown : study;
    if (!isOpen) {
      const { findings, impression } = wholeText(study);
      showChange("findings", findings, findings);
      const told = `${impression}\n${study.communication ?? ""}`.trim();
      showChange("impression", told, told);
    } else if (before === study || before.report !== study.report || before.impression !== study.impression) {
      if (this.#shown !== study) {
        showChange("findings", before.report, study.report);
        showChange("impression", before.impression, study.impression);
      }
    }
    this.#shown = study;
    const wasOpen = byId("comments").querySelector("details")?.open;
    fill(
      "comments",
      ...comments(study),
      study.model && element("p", "", `Model ${study.model}. Research software, not a medical device.`),
    );
    byId("comments").querySelector("details")?.toggleAttribute("open", Boolean(wasOpen));
    fill("signatures", ...study.signatures.toReversed().map((signature) => signatureCard(signature, study)));
    if (!this.session.isAmendable) showChecks(isOpen ? study : null, this.findings, this.typing);
  }
}
