// The selected occurrence's place, size and other details. They have a panel of their own, so that no row grows.

import { button, byId, element, fill, onClick } from "../dom.js";
import { capitalised, isRaised } from "../words.js";

const PAUSE_MILLISECONDS = 800;

/** @param {string} text */
const words = (text) => text.trim().replace(/\s+/g, " ");

export class Details {
  /** The two boxes, by the action that each sends. */
  #boxes = /** @type {const} */ ([
    ["size", byId("size", HTMLInputElement)],
    ["sentence", byId("sentence", HTMLTextAreaElement)],
  ]);
  /** The occurrence that the boxes show. @type {OccurrenceView | undefined} */
  #subject;
  /** @type {Set<Element>} */
  #typedIn = new Set();
  /** How many of their texts are on the way. */
  #sending = 0;
  #timer = 0;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./selection.js").Selection} selection
   */
  constructor(session, outbox, selection) {
    this.session = session;
    this.outbox = outbox;
    this.selection = selection;
    onClick("proposal", () => selection.reset());
    onClick("omit", () => selection.setState("omitted"));
    onClick("obscured", () => selection.setState("obscured"));
    onClick("another", () =>
      outbox.command((post) => {
        const finding = selection.row?.finding;
        return finding && selection.raise(post, `another ${finding.name}`, [{ do: "add", finding: finding.id }]);
      }),
    );
    for (const [kind, box] of /** @type {readonly (readonly [string, HTMLElement])[]} */ (this.#boxes)) {
      box.addEventListener("input", () => {
        this.#typedIn.add(box);
        clearTimeout(this.#timer);
        // Half a sentence does no harm, but half a size is another size.
        if (kind === "sentence") this.#timer = setTimeout(() => this.#handIn(), PAUSE_MILLISECONDS);
      });
      box.addEventListener("blur", () => this.#handIn());
      box.addEventListener("keydown", (event) => {
        if ((event.key !== "Enter" && event.key !== "Escape") || event.isComposing) return;
        event.preventDefault();
        if (event.key === "Enter") session.tell("");
        box.blur();
      });
    }
    outbox.boxes.push(() => this.#handIn());
    session.subscribe(() => this.#render());
  }

  get hasUnsaved() {
    return this.#typedIn.size > 0;
  }

  /** For the occurrence that it was typed under, whatever is selected by now. */
  #handIn() {
    for (const [kind, box] of this.#boxes) {
      if (!this.#typedIn.delete(box) || !this.#subject) continue;
      const [{ id, label }, text] = [this.#subject, box.value];
      this.#sending++;
      this.outbox.inTurn(async (post) => {
        await post(`${label}: the ${kind} “${text}”`, { do: kind, occurrence: id, text });
        this.#sending--;
        this.#render();
      });
    }
  }

  /**
   * @param {OccurrenceView} occurrence
   * @param {Group} group
   */
  #choices({ id, modifiers }, group) {
    const choices = group.words.map(({ word, label }) => {
      const isChosen = modifiers.includes(word);
      /** @type {Action} */
      const action = { do: isChosen ? "clear" : "detail", occurrence: id, word };
      const toggle = () => this.selection.change(isChosen ? `not ${label}` : label, () => action, id);
      return Object.assign(button(capitalised(label), toggle, isChosen), { value: word });
    });
    const made = Object.assign(element("div", "choices", ...choices), { role: "group", ariaLabel: group.name });
    made.dataset.occurrence = id;
    return [element("span", "quiet", group.name === "recommendation" ? "Advice" : capitalised(group.name)), made];
  }

  #render() {
    const [{ row }, { canAct, kinds }] = [this.selection, this.session];
    // What is typed next must not go to another occurrence.
    const isAnother = row?.occurrence.id !== this.#subject?.id;
    if (isAnother) this.#handIn();
    if (isAnother) for (const [, box] of this.#boxes) box.blur();
    this.#subject = row?.occurrence;
    Object.assign(byId("described"), { hidden: !row, disabled: !canAct });
    byId("undescribed").hidden = Boolean(row) || !canAct;
    if (!row) return;
    const { finding, occurrence } = row;
    fill("described-name", occurrence.label);
    const reason = (/** @type {Finding["because"][number]} */ { rule, says }) =>
      Object.assign(element("span", "", `${says} `), { title: `The rule “${rule}”` });
    fill("because", ...finding.because.map(reason));
    byId("proposal", HTMLButtonElement).disabled = !finding.edited;
    byId("another", HTMLButtonElement).disabled = !isRaised(finding.state);
    byId("omit").ariaPressed = String(finding.edited && occurrence.state === "omitted");
    byId("obscured").ariaPressed = String(occurrence.state === "obscured");
    byId("sizing").hidden = !occurrence.can_measure;
    const groups = kinds.find(({ id }) => id === finding.id)?.groups ?? [];
    const offered = groups.filter(({ name, millimetres }) => !millimetres && occurrence.groups.includes(name));
    fill("groups", ...offered.flatMap((group) => this.#choices(occurrence, group)));
    byId("sentence").hidden = !isRaised(occurrence.state) && occurrence.state !== "absent";
    for (const [kind, box] of this.#boxes) {
      const stored = occurrence[kind] ?? "";
      const isInHand = this.#typedIn.has(box) || this.#sending > 0 || this.outbox.isHeld || words(box.value) === stored;
      if (isAnother || !isInHand) box.value = stored;
    }
  }
}
