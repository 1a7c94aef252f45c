// The findings as the reader has left them, which one is selected, and every way to change one.

import { capitalised, isInQuestion, isRaised } from "../words.js";
import { asEdit, bare, described, isSide, stateOf, withWords } from "./occurrences.js";

/** @typedef {Finding & {kind: Kind}} Row */

const REST = "the rest is normal";

/**
 * What is urgent, then what else is asserted or asked, and last the incidental.
 * @param {Row} row
 */
const tier = ({ urgent, kind, state }) => (kind.incidental ? 4 : (urgent ? 0 : 2) + (isRaised(state) ? 0 : 1));

/**
 * @param {Kind} kind
 * @returns {Finding}
 */
function notAssessed({ id, name, urgent }) {
  const state = "not_assessed";
  const unknown = { probability: null, shown_by: null, side: null, severity: null };
  const unset = { sided: false, graded: false, edited: false, reopened: false };
  return { id, name, urgent, state, proposed: state, occurrences: [bare(state)], ...unknown, ...unset };
}

export class Findings {
  #selected = "";
  /** Which of the selected finding's occurrences. */
  #occurrence = 0;
  /** Whether a click on the image places it. Only the reader's own choice of a finding sets this. */
  awaitsPlace = false;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   */
  constructor(session, outbox) {
    this.session = session;
    this.outbox = outbox;
  }

  /** In the report's order, with the edits that are still on their way. @returns {Row[]} */
  get all() {
    const { study, kinds } = this.session;
    // A study that an earlier model drafted lacks the findings that this one adds.
    const added =
      study.findings.length > 0 ? kinds.filter(({ id }) => study.findings.every((own) => own.id !== id)) : [];
    return [...study.findings, ...added.map(notAssessed)].map((finding) => {
      const { id, name, urgent } = finding;
      const unknown = { id, name, urgent, aliases: [], organ: "other", incidental: false, groups: [] };
      const kind = kinds.find((known) => known.id === id) ?? unknown;
      const occurrences = this.outbox.pending(id)?.occurrences;
      return {
        ...finding,
        kind,
        ...(occurrences && { occurrences, state: stateOf(occurrences), edited: true, reopened: false }),
      };
    });
  }

  /** Those that are raised, asked or edited, most pressing first. */
  get leading() {
    const rows = this.all.filter(
      (row) => isInQuestion(row.state) || isInQuestion(row.proposed) || row.edited || row.reopened,
    );
    return rows.sort((a, b) => tier(a) - tier(b) || (b.probability ?? 0) - (a.probability ?? 0));
  }

  get questions() {
    return this.leading.filter(({ state, reopened }) => state === "undecided" || reopened);
  }

  get isEditable() {
    return (this.session.isOpen || this.session.isAmendable) && this.session.study.findings.length > 0;
  }

  get isRestNormal() {
    return this.outbox.pending(REST)?.change.rest_normal ?? this.session.study.rest_normal;
  }

  /** @param {string} id */
  find(id) {
    return this.all.find((row) => row.id === id);
  }

  /** The selected finding, with the occurrence that is being described. */
  get selected() {
    const row = this.find(this.#selected);
    if (!row) return undefined;
    const at = Math.min(this.#occurrence, row.occurrences.length - 1);
    return { ...row, at, occurrence: row.occurrences[at] };
  }

  /** Until the reader chooses one, the first question or else the first finding. */
  selectFirst() {
    if (!this.selected) this.#selected = (this.questions.at(0) ?? this.leading.at(0))?.id ?? "";
  }

  /** @param {string | undefined} id */
  select(id, occurrence = 0, awaitsPlace = false) {
    if (id === undefined) return;
    [this.#selected, this.#occurrence] = [id, occurrence];
    // A stray click must not overwrite a side that is known.
    this.awaitsPlace = awaitsPlace && !this.selected?.occurrence.modifiers.some(isSide);
    this.session.render();
  }

  /**
   * @param {string} id
   * @param {Occurrence[]} occurrences
   */
  set(id, occurrences, pause = 0) {
    const row = this.find(id);
    if (!row || !this.isEditable) return;
    const [label, denies] = [described(row.kind, occurrences), !isRaised(stateOf(occurrences))];
    this.outbox.add({ subject: id, label, change: { set: [asEdit(id, occurrences)] }, occurrences, denies }, pause);
  }

  /**
   * Changes one occurrence. One of several goes when it is denied.
   * @param {(occurrence: Occurrence, kind: Kind) => Occurrence} change
   * @param {{id: string, at: number} | undefined} which
   */
  change(change, pause = 0, which = this.selected) {
    const row = which && this.find(which.id);
    if (!which || !row?.occurrences[which.at]) return;
    const changed = change(row.occurrences[which.at], row.kind);
    const isKept = isRaised(changed.state) || changed.modifiers.length > 0 || row.occurrences.length === 1;
    this.set(row.id, row.occurrences.toSpliced(which.at, 1, ...(isKept ? [changed] : [])), pause);
  }

  /**
   * @param {string[]} words
   * @param {{id: string, at: number} | undefined} which
   */
  describe(words, pause = 0, which = this.selected) {
    if (words.some(isSide)) this.awaitsPlace = false;
    this.change((occurrence, kind) => withWords(kind, occurrence, words), pause, which);
  }

  /**
   * An answer of no goes on to the next question. A yes stays, so that the finding can be placed.
   * @param {State} state
   */
  setState(state, id = this.#selected) {
    const row = this.find(id);
    if (!row || !this.isEditable) return;
    const at = id === this.#selected ? (this.selected?.at ?? 0) : 0;
    const keepsDetails = isRaised(state) && isInQuestion(row.state);
    this.set(id, keepsDetails ? row.occurrences.with(at, { ...row.occurrences[at], state }) : [bare(state)]);
    const next = row.state === "undecided" && !isRaised(state) ? this.questions.at(0) : undefined;
    if (next) this.select(next.id);
    else this.select(id, at, isRaised(state));
  }

  addOccurrence() {
    const row = this.selected;
    if (!row || !isRaised(row.state)) return;
    this.set(row.id, [...row.occurrences, bare("present")]);
    this.select(row.id, row.occurrences.length, true);
  }

  backToProposal() {
    const row = this.selected;
    if (!row?.edited || !this.isEditable) return;
    this.awaitsPlace = false;
    if (this.session.isAmendable) return this.outbox.discard(row.id);
    this.outbox.add({ subject: row.id, label: `${row.name} as the model proposed`, change: { reset: [row.id] } });
  }

  /** It answers every question but the urgent ones, which are shown next. */
  setRestNormal(isNormal = true) {
    if (!this.isEditable || !this.session.isOpen) return;
    const label = isNormal ? REST : `withdrawing “${REST}”`;
    this.outbox.add({ subject: REST, label, change: { rest_normal: isNormal }, denies: isNormal });
    const urgent = this.questions.filter((row) => row.urgent);
    if (!isNormal || urgent.length === 0) return;
    this.select(urgent[0].id);
    const names = urgent.map(({ name }) => name).join(", ");
    this.session.tell(`${capitalised(names)}: an urgent question needs an answer of its own.`);
  }
}
