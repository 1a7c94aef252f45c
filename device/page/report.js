// The report beside the findings: its text and what changed in it, suggestions, contradictions and signatures.

import { json } from "./api.js";
import { button, byId, element, fill } from "./dom.js";
import { personName, when } from "./words.js";

/** @typedef {import("./session.js").Session} Session */
/** @typedef {import("./typing.js").Typing} Typing */

/** @param {string} text */
const sentences = (text) => text.split(/(?<=\.) /).filter(Boolean);

/**
 * As it is sent.
 * @param {Study} study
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
  const all = [byHand, unassessed.length > 0 && `Not assessed: ${unassessed.join(", ")}.`, ...notes];
  return all.flatMap((comment) => (comment ? [element("p", "quiet", comment)] : []));
}

/**
 * @param {Field} field
 * @param {string} before
 * @param {string} now
 */
function showChange(field, before, now) {
  const [old, fresh] = [sentences(before), sentences(now)];
  const marked = fresh.flatMap((one, at) => [at > 0 && " ", old.includes(one) ? one : element("ins", "", one)]);
  fill(`drafted-${field}`, ...marked);
  fill(`removed-${field}`, old.filter((one) => !fresh.includes(one)).join(" "));
}

/**
 * @param {Signature} signature
 * @param {Study} study
 */
function signatureCard({ by, at, addendum, deliveries }, study) {
  const lines = deliveries.map(({ destination, delivered, last_error }) => {
    if (delivered) return element("p", "good", `Delivered to ${destination}`);
    return last_error
      ? element("p", "danger", `Not delivered to ${destination}: ${last_error}. It stays in the queue.`)
      : element("p", "quiet", `On its way to ${destination}`);
  });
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

export class Report {
  /** @type {Study | undefined} */
  #shown;
  /** @type {string[]} */
  #suggestions = [];
  #suggestedFor = "";

  /**
   * @param {Session} session
   * @param {Typing} typing
   */
  constructor(session, typing) {
    this.session = session;
    this.typing = typing;
    session.subscribe(() => this.#render());
  }

  #render() {
    const { study, isOpen } = this.session;
    const before = this.#shown?.revision ? this.#shown : study;
    if (!isOpen) {
      const { findings, impression } = wholeText(study);
      showChange("findings", findings, findings);
      showChange("impression", impression, impression);
    } else if (before === study || before.report !== study.report || before.impression !== study.impression) {
      if (this.#shown !== study) {
        showChange("findings", before.report, study.report);
        showChange("impression", before.impression, study.impression);
      }
    }
    this.#shown = study;
    fill(
      "comments",
      ...comments(study),
      study.model && element("p", "", `Model ${study.model}. Research software, not a medical device.`),
    );
    fill("signatures", ...study.signatures.map((signature) => signatureCard(signature, study)));
    const contradiction = (/** @type {Study["contradictions"][number]} */ { text, fix }) =>
      element(
        "div",
        "banner warning",
        element("p", "", text),
        button(`Set ${fix.split("=")[1].replaceAll(":", ", ")}`, () => this.session.edit(() => ({ set: [fix] }))),
      );
    fill("contradictions", ...(isOpen ? study.contradictions.map(contradiction) : []));
    this.#suggest();
  }

  async #suggest() {
    const { study, isOpen, path } = this.session;
    const basis = JSON.stringify([study.findings, study.images, study.revising]);
    if (isOpen && basis !== this.#suggestedFor) {
      this.#suggestedFor = basis;
      const found = await json(`${path}/suggestions`, { background: true }).catch(() => []);
      if (basis === this.#suggestedFor) this.#suggestions = found;
    }
    const fresh = this.#suggestions.filter((sentence) => !this.typing.has(sentence));
    byId("suggestions").hidden = !this.session.isOpen || fresh.length === 0;
    const offer = (/** @type {string} */ sentence) =>
      button(`+ ${sentence}`, () => this.typing.has(sentence) || this.typing.add(sentence));
    fill("suggestions", element("p", "quiet", "TIMER suggests, unchecked:"), ...fresh.map(offer));
  }
}
