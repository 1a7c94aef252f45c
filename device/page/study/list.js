// The list of findings: what is raised or asked, and then the rest by organ. Every row has one height, and
// keeps its place, so that no click lands on another finding.

import { button, byId, element, fill, onClick } from "../dom.js";
import { isUnderPointer, whenPointerLeaves } from "../pointer.js";
import { capitalised, counted, imageName, isRaised, percent } from "../words.js";
import { detailsOf } from "./occurrences.js";

/** @typedef {import("./findings.js").Row} Row */

/** @type {[State, string][]} */
const STATES = [
  ["present", "Present"],
  ["uncertain", "Unsure"],
  ["absent", "Absent"],
];

/** @param {Row} row */
function tone({ state, urgent }) {
  const own = isRaised(state) ? "raised" : state === "undecided" ? state : "settled";
  return urgent ? `${own} urgent` : own;
}

/**
 * @param {Row} row
 * @param {Study} study
 */
function caption(row, { images, status }) {
  const { state, proposed, probability, edited, kind, occurrences } = row;
  const details = occurrences.map((one) => detailsOf(kind, one)).filter(Boolean);
  const frontals = images.filter(({ view }) => view === "frontal").length;
  const isOverruled = edited && (proposed === "present" ? !isRaised(state) : proposed === "absent" && isRaised(state));
  const score = probability === null ? !edited && "not assessed" : `model ${percent(probability)}`;
  const parts = [
    row.reopened && "reopened",
    state === "undecided" && row.urgent && "urgent",
    frontals > 1 && row.shown_by !== null && `on ${imageName(images, row.shown_by)}`,
    details.join("; "),
    status !== "signed" && score,
    isOverruled && "overruled",
  ];
  const text = parts.filter(Boolean).join(" · ");
  return Object.assign(element("small", "", text), { title: text });
}

export class FindingList {
  /** The ids of the rows above the organs. It only grows. @type {string[]} */
  #leading = [];
  /** @type {Set<string>} */
  #openOrgans = new Set();
  #scrolledTo = "";

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./findings.js").Findings} findings
   */
  constructor(session, findings) {
    this.session = session;
    this.findings = findings;
    onClick("rest-normal", () => findings.setRestNormal(!findings.isRestNormal));
    whenPointerLeaves(byId("organs"), () => this.#render());
    session.subscribe(() => this.#render());
  }

  /** @param {number} step Through the rows that can be seen. */
  move(step) {
    const ids = [...byId("finding-rows").querySelectorAll("li")].map((row) => row.dataset.id);
    this.findings.select(ids[ids.indexOf(this.findings.selected?.id) + step]);
  }

  /**
   * @param {Row} row
   * @param {string | undefined} selected
   */
  #row(row, selected) {
    const { findings } = this;
    const title = capitalised(row.name) + (row.state === "undecided" || row.reopened ? "?" : "");
    const name = element("div", "name", element("span", "", title), caption(row, this.session.study));
    name.title = title;
    name.addEventListener("click", () => findings.select(row.id));
    const choices = STATES.map(([state, label]) => {
      const choice = button(label, () => findings.setState(state, row.id), state === row.state);
      return Object.assign(choice, { value: state, disabled: !findings.isEditable });
    });
    const group = Object.assign(element("div", "segments", ...choices), { role: "group", ariaLabel: row.name });
    const made = element("li", `finding ${tone(row)} ${row.id === selected ? "selected" : ""}`, name, group);
    made.dataset.id = row.id;
    return made;
  }

  /**
   * @param {string} organ
   * @param {Row[]} rows
   * @param {string | undefined} selected
   */
  #organ(organ, rows, selected) {
    const isOpen = this.#openOrgans.has(organ);
    const raised = rows.filter(({ state }) => isRaised(state) || state === "undecided").map(({ name }) => name);
    const heading = button(capitalised(organ), () => {
      if (!this.#openOrgans.delete(organ)) this.#openOrgans.add(organ);
      this.#render();
    });
    heading.append(element("small", raised.length > 0 ? "warning" : "", raised.join(", ") || String(rows.length)));
    Object.assign(heading, { className: "organ", ariaExpanded: String(isOpen) });
    return [heading, element("ul", "", ...(isOpen ? rows.map((row) => this.#row(row, selected)) : []))];
  }

  #render() {
    const { findings } = this;
    findings.selectFirst();
    const { all, questions, isEditable } = findings;
    const selected = findings.selected?.id;
    // A new leading row pushes the organs down, so it waits until the pointer has left them.
    if (!isUnderPointer(byId("organs")) || this.#leading.length + byId("organs").childElementCount === 0)
      this.#leading = [...new Set([...this.#leading, ...findings.leading.map(({ id }) => id)])];
    byId("findings").hidden = all.length === 0;
    const leading = this.#leading.flatMap((id) => all.find((row) => row.id === id) ?? []);
    const none = element("p", "none quiet", "The model raises nothing and asks nothing.");
    fill("leading", ...(leading.length > 0 ? leading.map((row) => this.#row(row, selected)) : [none]));
    const rest = all.filter(({ id }) => !this.#leading.includes(id));
    const organs = [
      ...new Set([...this.session.kinds, ...rest.map(({ kind }) => kind)].map(({ organ }) => organ)),
    ].filter((organ) => rest.some(({ kind }) => kind.organ === organ));
    const rowsOf = (/** @type {string} */ organ) => rest.filter(({ kind }) => kind.organ === organ);
    fill("organs", ...organs.flatMap((organ) => this.#organ(organ, rowsOf(organ), selected)));

    const open =
      questions.length > 0 ? element("span", "warning", counted(questions.length, "question")) : "No question";
    fill("questions", this.session.study.status === "signed" ? "As signed" : open);
    const restNormal = byId("rest-normal", HTMLButtonElement);
    [restNormal.disabled, restNormal.ariaPressed] = [
      !isEditable || !this.session.isOpen,
      String(findings.isRestNormal),
    ];
    if (selected !== this.#scrolledTo && !isUnderPointer(byId("finding-rows"))) this.#showSelected();
    this.#scrolledTo = selected ?? "";
  }

  /** Within the list alone: on a phone, `scrollIntoView` would move the whole page. */
  #showSelected() {
    const list = byId("finding-rows");
    const [row, box] = [list.querySelector(".selected")?.getBoundingClientRect(), list.getBoundingClientRect()];
    if (row) list.scrollTop += Math.min(0, row.top - box.top) + Math.max(0, row.bottom - box.bottom);
  }
}
