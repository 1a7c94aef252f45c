// The list of findings. Rows keep their places while a person works, so that no click lands on another finding.

import { button, byId, element, fill, onClick } from "./dom.js";
import { capitalised, isRaised, percent } from "./words.js";

/** @typedef {import("./session.js").Session} Session */

/** @type {[State, string][]} */
const STATES = [
  ["present", "Present"],
  ["uncertain", "Unsure"],
  ["absent", "Absent"],
  ["omitted", "Omit"],
];
/** @type {State[]} */
const ORDER = ["undecided", "present", "uncertain", "not_assessed", "absent", "omitted"];
const SIDES = ["left", "right", "bilateral"];
const SEVERITIES = ["mild", "moderate", "severe"];

/**
 * @param {Finding} a
 * @param {Finding} b
 */
function byNeed(a, b) {
  return (
    ORDER.indexOf(a.state) - ORDER.indexOf(b.state) ||
    Number(b.urgent) - Number(a.urgent) ||
    (b.probability ?? 0) - (a.probability ?? 0)
  );
}

/** @param {Finding} finding */
function asTyped({ id, state, side, severity }) {
  return `${id}=${[state, ...(isRaised(state) ? [side, severity] : [])].filter(Boolean).join(":")}`;
}

/** @param {Finding} finding */
function tone({ state, urgent }) {
  if (isRaised(state)) return urgent ? "raised urgent" : "raised";
  return state === "undecided" ? state : "settled";
}

/** @param {Finding} finding */
function caption({ probability, urgent, state, proposed, edited }) {
  const bar = element("span", "bar");
  bar.style.setProperty("--share", `${100 * (probability ?? 0)}%`);
  const score = probability === null ? ["not assessed"] : [bar, percent(probability)];
  const isOverruled = edited && state !== proposed && (proposed === "present" || proposed === "absent");
  const note = isOverruled ? "overruled" : state === "undecided" && urgent && "urgent";
  return element("small", "", ...score, note && element("span", isOverruled ? "" : "danger", note));
}

export class FindingList {
  /** @type {string[]} */
  #order = [];
  #upheavals = -1;
  #selected = "";

  /**
   * @param {Session} session
   * @param {(finding: Finding | undefined) => void} onSelect
   */
  constructor(session, onSelect) {
    this.session = session;
    this.onSelect = onSelect;
    onClick("rest-absent", () => this.markRestAbsent());
    // A click on a finding leaves the caret in the text, or the next letters would be taken for keys.
    byId("findings").addEventListener("mousedown", (event) => event.preventDefault());
    session.subscribe(() => this.#render());
  }

  /** @param {string} id */
  #find(id) {
    return this.session.study.findings.find((finding) => finding.id === id);
  }

  /** In the list's order. */
  get undecided() {
    return this.#order.flatMap((id) => this.#find(id) ?? []).filter((finding) => finding.state === "undecided");
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id ?? this.#selected;
    this.#render();
    byId("finding-rows").querySelector(".selected")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} step */
  move(step) {
    this.select(this.#order[this.#order.indexOf(this.#selected) + step]);
  }

  /**
   * A side or a severity also raises its finding, and goes again when it is chosen twice.
   * @param {string} word A state, a side or a severity.
   */
  async set(word, id = this.#selected) {
    const key = SIDES.includes(word) ? "side" : SEVERITIES.includes(word) && "severity";
    const shown = this.#find(id);
    if (!shown || !this.session.isOpen || (key && !shown[key === "side" ? "sided" : "graded"])) return;
    this.select(id);
    await this.session.edit(() => {
      const finding = { ...(this.#find(id) ?? shown) };
      if (key) finding[key] = finding[key] === word ? null : word;
      if (!key) finding.state = /** @type {State} */ (word);
      else if (!isRaised(finding.state)) finding.state = "present";
      return { set: [asTyped(finding)] };
    });
    // Its modifiers may have appeared out of sight.
    this.select(undefined);
  }

  reset(id = this.#selected) {
    if (this.session.isOpen && this.#find(id)) this.session.edit(() => ({ reset: [id] }));
  }

  /** @param {Finding[]} findings As they were. */
  restore(findings) {
    const set = findings.filter(({ edited }) => edited).map(asTyped);
    const reset = findings.filter(({ edited }) => !edited).map(({ id }) => id);
    return this.session.edit(() => ({ set, reset }));
  }

  async markRestAbsent() {
    if (!this.session.isOpen || this.undecided.every((finding) => finding.urgent)) return;
    if (await this.session.edit(() => ({ rest_absent: true }))) this.select(this.undecided[0]?.id);
  }

  /**
   * @param {Finding} finding
   * @param {string[][]} choices Words, with their labels.
   * @param {string | null} chosen
   */
  #segments(finding, choices, chosen) {
    const buttons = choices.map(([word, label]) => {
      const made = button(label ?? capitalised(word), () => this.set(word, finding.id), word === chosen);
      made.disabled = !this.session.isOpen;
      made.value = word;
      return made;
    });
    const group = element("div", "segments", ...buttons);
    group.role = "group";
    group.ariaLabel = finding.name;
    return group;
  }

  /** @param {Finding} finding */
  #row(finding) {
    const name = element("div", "name", finding.name, caption(finding));
    name.addEventListener("click", () => this.select(finding.id));
    const modifiers =
      isRaised(finding.state) &&
      element(
        "div",
        "modifiers",
        finding.sided &&
          this.#segments(
            finding,
            SIDES.map((side) => [side]),
            finding.side,
          ),
        finding.graded &&
          this.#segments(
            finding,
            SEVERITIES.map((severity) => [severity]),
            finding.severity,
          ),
      );
    const classes = `finding ${tone(finding)} ${finding.id === this.#selected ? "selected" : ""}`;
    const row = element("li", classes, name, this.#segments(finding, STATES, finding.state), modifiers);
    row.dataset.id = finding.id;
    return row;
  }

  #render() {
    const { study, upheavals, isOpen } = this.session;
    if (upheavals !== this.#upheavals) {
      this.#upheavals = upheavals;
      this.#order = study.findings.toSorted(byNeed).map((finding) => finding.id);
      if (!this.#find(this.#selected)) this.#selected = this.#order[0] ?? "";
    }
    const { undecided } = this;
    byId("findings").hidden = study.findings.length === 0;
    const heading =
      undecided.length > 0 ? element("span", "warning", `${undecided.length} undecided`) : "Nothing undecided";
    fill("undecided", isOpen ? heading : "As signed");
    const rest = byId("rest-absent", HTMLButtonElement);
    [rest.hidden, rest.disabled] = [!isOpen, undecided.every((finding) => finding.urgent)];
    fill("finding-rows", ...this.#order.flatMap((id) => this.#find(id) ?? []).map((finding) => this.#row(finding)));
    this.onSelect(this.#find(this.#selected));
  }
}
