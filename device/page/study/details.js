// The selected finding's place, size and other details. They have a panel of their own, so that no row grows.

import { button, byId, element, fill, onClick } from "../dom.js";
import { capitalised, isRaised } from "../words.js";
import { bare, detailsOf, without, withWords, wordIn } from "./occurrences.js";

/** @typedef {NonNullable<import("./findings.js").Findings["selected"]>} Selected */

const TYPING_PAUSE_MILLISECONDS = 500;

export class Details {
  #size = byId("size", HTMLInputElement);
  #sentence = byId("sentence", HTMLTextAreaElement);
  /** The finding and occurrence that the two boxes are about. */
  #subject = "";

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./findings.js").Findings} findings
   */
  constructor(session, findings) {
    this.findings = findings;
    onClick("proposal", () => findings.backToProposal());
    onClick("omit", () => findings.setState("omitted"));
    this.#size.addEventListener("input", () => this.#setSize());
    this.#sentence.addEventListener("input", () => {
      const sentence = this.#sentence.value.trim() || null;
      findings.change((old, kind) => ({ ...withWords(kind, old, []), sentence }), TYPING_PAUSE_MILLISECONDS);
    });
    for (const box of /** @type {HTMLElement[]} */ ([this.#size, this.#sentence])) {
      box.addEventListener("blur", () => setTimeout(() => this.#render()));
      box.addEventListener("keydown", (event) => {
        if ((event.key !== "Enter" && event.key !== "Escape") || event.isComposing) return;
        event.preventDefault();
        box.blur();
      });
    }
    session.subscribe(() => this.#render());
  }

  #setSize() {
    const { value } = this.#size;
    const millimetres = Math.round(Number(value.replace(",", ".")));
    const isSize = millimetres >= 1 && millimetres <= 999;
    this.#size.ariaInvalid = String(value !== "" && !isSize);
    if (isSize) return this.findings.describe([`${millimetres}mm`], TYPING_PAUSE_MILLISECONDS);
    const size = this.findings.selected?.occurrence.modifiers.find((word) => /^\d/.test(word));
    if (size) this.findings.change((old, kind) => without(kind, old, size), TYPING_PAUSE_MILLISECONDS);
  }

  /**
   * @param {Selected} selected
   * @param {Group} group
   */
  #choices({ kind, occurrence }, group) {
    const { findings } = this;
    const chosen = wordIn(kind, occurrence, group);
    const choices = group.words.map(({ word, label }) => {
      const toggle = () =>
        word === chosen ? findings.change((old) => without(kind, old, word)) : findings.describe([word]);
      return Object.assign(button(capitalised(label), toggle, word === chosen), { value: word });
    });
    const made = element("div", "choices", ...choices);
    return [
      element("span", "quiet", group.name === "recommendation" ? "Advice" : capitalised(group.name)),
      Object.assign(made, { role: "group", ariaLabel: group.name }),
    ];
  }

  /** @param {Selected} selected */
  #occurrences({ id, kind, occurrences, at, state }) {
    const { findings } = this;
    const tab = (/** @type {Occurrence} */ one, /** @type {number} */ number) =>
      button(
        `${number + 1}. ${detailsOf(kind, one)}`,
        () => findings.select(findings.selected?.id, number),
        number === at,
      );
    const isSeveral = occurrences.length > 1;
    const another = button("+ Another", () => findings.addOccurrence());
    Object.assign(another, { disabled: !isRaised(state), title: `One more: ${kind.name}`, value: id });
    return [
      another,
      isSeveral && button("Remove", () => findings.change(() => bare("absent"))),
      ...(isSeveral ? occurrences.map(tab) : []),
    ];
  }

  #render() {
    const { selected, isEditable } = this.findings;
    byId("described").hidden = !selected;
    byId("undescribed").hidden = Boolean(selected) || !isEditable;
    if (!selected) return;
    const { id, at, kind, occurrence } = selected;
    byId("described", HTMLFieldSetElement).disabled = !isEditable;
    fill("described-name", capitalised(kind.name));
    byId("proposal", HTMLButtonElement).disabled = !selected.edited;
    fill("proposal", this.findings.session.isAmendable ? "As signed" : "Model's proposal");
    byId("omit").ariaPressed = String(selected.edited && selected.state === "omitted");
    fill("occurrences", ...this.#occurrences(selected));
    fill("groups", ...kind.groups.flatMap((group) => (group.millimetres ? [] : this.#choices(selected, group))));

    const sizes = kind.groups.find((group) => group.millimetres);
    byId("sizing").hidden = !sizes;
    const boxes = /** @type {const} */ ([
      [this.#size, (sizes && wordIn(kind, occurrence, sizes)?.replace("mm", "")) ?? ""],
      [this.#sentence, occurrence.sentence ?? ""],
    ]);
    const subject = `${id} ${at}`;
    for (const [box, value] of boxes) {
      // What is typed next must not go to another finding.
      if (subject !== this.#subject) box.blur();
      if (box !== document.activeElement) [box.value, box.ariaInvalid] = [value, "false"];
    }
    this.#subject = subject;
  }
}
