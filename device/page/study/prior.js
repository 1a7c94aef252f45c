// The patient's latest earlier study: its image, its signed report, and what has become of each of its findings.

import { json, sleep } from "../api.js";
import { button, byId, element, fill, link } from "../dom.js";
import { capitalised, isRaised } from "../words.js";
import { bare, detailsOf, groupOf, RESOLVED, withWords } from "./occurrences.js";

/** In the order of their keys, from Alt+1. */
export const CHANGES = ["unchanged", "improved", "worse", RESOLVED, "new"];
/** What was true of the earlier study alone. */
const DATED_GROUPS = ["size", "change", "recommendation"];
const RETRY_MILLISECONDS = 3000;

export class PriorStudy {
  /** @type {Prior | null} */
  prior = null;
  /** What the prior was looked up by. */
  #patient = "";

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./findings.js").Findings} findings
   * @param {import("../viewer/viewer.js").Viewer} viewer
   */
  constructor(session, findings, viewer) {
    this.session = session;
    this.findings = findings;
    this.viewer = viewer;
    session.subscribe(() => this.#render());
    this.#keepLooking();
  }

  /** The one that a report may name as its comparison, since its image is on screen. */
  get compared() {
    return this.viewer.prior?.canvas.isLoaded ? this.prior : null;
  }

  /** One may come from the archive after the study is open. */
  async #keepLooking() {
    for (;;) {
      const { patient_id, patient_name, born } = this.session.study;
      const patient = JSON.stringify([patient_id, patient_name, born]);
      if (!this.prior || patient !== this.#patient) {
        const prior = await json(`${this.session.path}/prior`, { background: true }).catch(() => null);
        const isChanged = prior?.study !== this.prior?.study;
        [this.prior, this.#patient] = [prior, patient];
        if (isChanged) this.viewer.setPrior(prior);
        if (isChanged) this.session.render();
      }
      await sleep(RETRY_MILLISECONDS);
    }
  }

  /** Each earlier finding that this study's model can word a change of. */
  get #rows() {
    return (this.prior?.findings ?? []).flatMap(({ id, occurrences }) => {
      const row = this.findings.find(id);
      if (!row || !groupOf(row.kind, RESOLVED)) return [];
      const answer = CHANGES.find((word) => row.occurrences.some((one) => one.modifiers.includes(word)));
      return [{ ...row, answer, earlier: occurrences.filter(({ state }) => isRaised(state)) }];
    });
  }

  /**
   * @param {string} change
   * @param {string | undefined} id Without it, the first that has no answer yet.
   */
  answer(change, id = this.#rows.find((row) => !row.answer)?.id) {
    const row = this.#rows.find((one) => one.id === id);
    if (!row) return;
    const { kind, earlier } = row;
    const stillHolds = (/** @type {string} */ word) => {
      const group = groupOf(kind, word);
      return group && !DATED_GROUPS.includes(group.name) && (change === "unchanged" || group.name !== "severity");
    };
    const carried = earlier.map(({ state, modifiers }) => ({
      ...bare(state),
      modifiers: modifiers.filter(stillHolds),
    }));
    // What the reader has said of today's image outranks the earlier report.
    const isOwn = row.edited && isRaised(row.state) && !row.answer && change !== RESOLVED;
    this.findings.set(
      row.id,
      (isOwn ? row.occurrences : carried).map((one) => withWords(kind, one, [change])),
    );
    this.findings.select(row.id);
  }

  #render() {
    const { prior, findings } = this;
    byId("prior").hidden = !prior;
    if (!prior) return;
    fill("prior-title", link(`/studies/${prior.study}`, `Prior, ${prior.date ?? "undated"}`));
    const addenda = prior.addenda.map((text) => `Addendum: ${text}`);
    fill("prior-report", [...addenda, prior.report].join("\n").trim() || "It has no signed report here.");
    const rows = findings.isEditable && this.session.isOpen ? this.#rows : [];
    const next = rows.find((row) => !row.answer);
    const line = (/** @type {(typeof rows)[number]} */ row) => {
      const details = row.earlier
        .map((one) => detailsOf(row.kind, one))
        .filter(Boolean)
        .join("; ");
      const choices = CHANGES.map((change, at) => {
        const choice = button(capitalised(change), () => this.answer(change, row.id), change === row.answer);
        return Object.assign(choice, { value: change, title: `Alt+${at + 1}` });
      });
      const name = element("p", "", capitalised(row.name), details && element("span", "quiet", ` ${details}`));
      const made = element("li", row === next ? "next" : "", name, element("div", "choices", ...choices));
      made.dataset.prior = row.id;
      return made;
    };
    fill("prior-findings", ...rows.map(line));
  }
}
