// The worklist's rows. While the pointer is on them they hold their places, so that no click opens another patient.

import { user } from "../api.js";
import { banner, byId, element, fill, link } from "../dom.js";
import { advice, manage, stillToHear } from "../manage.js";
import { isUnderPointer, whenPointerLeaves } from "../pointer.js";
import { age, capitalised, counted, openedBy, patientDetails, patientName, standing, when } from "../words.js";

/** A click this soon after rows have moved was aimed at what was there before. A finger gives no other warning. */
const SETTLING_MILLISECONDS = 600;

/** @param {Summary} study */
function findingsCell(study) {
  const chips = study.raised.map(({ name, urgent, state }) =>
    element("span", urgent ? "chip danger" : "chip", state === "uncertain" ? `possible ${name}` : name),
  );
  const isOpen = study.status !== "signed" && study.dismissed === null;
  const others = (study.undecided ?? 0) - study.suspected.length;
  const quiet = study.undecided === 0 && chips.length === 0;
  return element(
    "td",
    "found",
    ...chips,
    ...study.suspected.map((name) => element("span", "chip warning", `${name}?`)),
    others > 0 &&
      element("span", "quiet unbroken", counted(others, study.suspected.length > 0 ? "other question" : "question")),
    quiet && element("span", "quiet", study.likely_normal ? "Likely normal" : "None raised"),
    study.quality.length > 0 &&
      element("p", isOpen ? "warning" : "quiet", `${capitalised(study.quality.map(({ words }) => words).join(", "))}.`),
    study.uncommunicated && element("p", "danger", "Critical result, not yet communicated."),
    study.to_hear.length > 0 && element("p", "danger", stillToHear(study)),
    study.reason && element("p", isOpen ? "warning" : "quiet", `${capitalised(study.reason)}.`),
    study.reason && isOpen && element("p", "quiet", advice(study)),
    study.dismissed !== null && element("p", "quiet", `${study.dismissed}.`),
    isOpen && study.withdrawals.length > 0 && element("p", "quiet", `Withdrawn: ${study.withdrawals.at(-1)?.reason}.`),
    ...study.flags.map((flag) => element("p", "warning", flag)),
  );
}

/** @param {Summary} study */
function toneOf(study) {
  if (study.to_hear.length > 0) return "urgent";
  if (study.dismissed !== null) return "";
  if (study.urgent || study.uncommunicated || (study.stat && study.status !== "signed")) return "urgent";
  return study.flags.length > 0 || (study.status !== "signed" && (study.reason || study.quality.length > 0))
    ? "attention"
    : "";
}

export class Rows {
  /** What is on screen. @type {Summary[]} */
  #shown = [];
  /** What the node last gave. @type {Summary[]} */
  #latest = [];
  #movedAt = -Infinity;

  constructor() {
    const rows = byId("rows");
    whenPointerLeaves(rows, () => this.show(this.#latest));
    rows.addEventListener("click", (event) => this.#onClick(event));
  }

  get links() {
    return [...byId("rows").querySelectorAll("a")];
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    if (!(event.target instanceof Element)) return;
    // The first half of a double click may have been in a dialog, and closed it.
    if (event.detail > 1 || (event.detail > 0 && event.timeStamp - this.#movedAt < SETTLING_MILLISECONDS)) {
      event.preventDefault();
      return event.stopPropagation();
    }
    const row = event.target.closest("tr");
    const study = this.#shown.find(({ study }) => String(study) === row?.dataset.study);
    if (study && event.target.closest("button")) manage(study);
    else if (!event.target.closest("a")) row?.querySelector("a")?.click();
  }

  /**
   * @param {Summary} study
   * @param {string | undefined} height
   */
  #row(study, height) {
    const isListed = this.#latest.includes(study);
    const received = element("td", "received", age(study.received), element("p", "quiet", `#${study.study}`));
    received.title = when(study.received);
    const mend = Object.assign(element("button", "", "⋯"), {
      type: "button",
      title: study.status === "signed" ? "Check or withdraw" : "Dismiss, join or set the patient",
    });
    mend.ariaLabel = mend.title;
    const name = link(`/studies/${study.study}`, element("bdi", "", patientName(study)));
    const state = element(
      "div",
      "",
      isListed ? standing(study) : element("span", "chip", "Left this list"),
      study.readers.length > 0 && element("p", "reader", openedBy(study.readers)),
    );
    const made = element(
      "tr",
      isListed ? toneOf(study) : "gone",
      element(
        "td",
        "patient",
        study.stat && element("span", "chip danger", "STAT"),
        name,
        element("p", "quiet", ...patientDetails(study)),
      ),
      received,
      findingsCell(study),
      element("td", "state", state, user.can_sign && mend),
    );
    made.dataset.study = String(study.study);
    if (height) made.style.height = height;
    return made;
  }

  /**
   * @param {Summary[]} studies
   * @param {boolean} isAsked The reader has asked for another list, and expects it to change.
   */
  show(studies, isAsked = false) {
    const rows = byId("rows");
    const order = (/** @type {Summary[]} */ list) => list.map(({ study }) => study).join();
    const before = this.#shown;
    const isHeld = !isAsked && isUnderPointer(rows) && matchMedia("not (pointer: coarse)").matches;
    const fresh = (/** @type {Summary} */ old) => studies.find(({ study }) => study === old.study) ?? old;
    const added = studies.filter(({ study }) => before.every((old) => old.study !== study));
    [this.#latest, this.#shown] = [studies, isHeld ? [...before.map(fresh), ...added] : studies];
    if (!isAsked && order(this.#shown.slice(0, before.length)) !== order(before)) this.#movedAt = performance.now();

    // The old rows get their heights too, so that one which has not changed stays, and with it a click that has begun.
    const old = isHeld ? [...rows.querySelectorAll("tr")] : [];
    const heights = old.map((row) => row.style.height || `${row.getBoundingClientRect().height}px`);
    for (const [at, row] of old.entries()) row.style.height = heights[at];
    const focused = rows.contains(document.activeElement) ? document.activeElement : null;
    const place = `[data-study="${focused?.closest("tr")?.dataset.study}"] ${focused?.localName}`;
    fill(rows, ...this.#shown.map((study, at) => this.#row(study, heights[at])));
    // The focus stays with its study, or else leaves the list. It never passes to another patient.
    const successor = focused && rows.querySelector(place);
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
    else if (focused && document.activeElement instanceof HTMLElement) document.activeElement.blur();
    byId("list").hidden = this.#shown.length === 0;

    const isPressing = studies.some((study, at) => toneOf(study) === "urgent" && this.#shown.indexOf(study) > at);
    const words = `${isPressing ? "An urgent study belongs higher up. " : ""}The list keeps its order while the pointer is on it.`;
    fill("held", order(this.#shown) !== order(studies) && banner(isPressing ? "danger" : "plain", words));
  }
}
