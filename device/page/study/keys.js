// The study page's keys. No key that writes or edits prose is a command: a letter goes to a text box, wherever the
// focus is. So a stray sentence cannot change a finding.

import { ask, byId, element, fill, hasOpenDialog, isInTextBox } from "../dom.js";

/**
 * @typedef {object} Command
 * @property {string[]} keys
 * @property {string} does
 * @property {() => void} act
 * @property {boolean} [repeats] While its key is held.
 * @property {boolean} [undoes] Straight after typing, the box has the key for itself.
 */

/** @type {Record<string, string>} */
const NAMES = { ArrowUp: "↑", ArrowDown: "↓" };

/**
 * As the list of keys writes it.
 * @param {KeyboardEvent} event
 */
function nameOf({ key, code, altKey, ctrlKey, metaKey, shiftKey }) {
  // On a Mac, and in other scripts, the key is not the Latin letter that is printed on it.
  const letter = /^[ -~]$/.test(key) ? key.toUpperCase() : code.replace(/^(Key|Digit|Numpad)/, "");
  if (ctrlKey || metaKey) return altKey ? "" : `Ctrl+${shiftKey ? "Shift+" : ""}${letter}`;
  return altKey ? `Alt+${letter}` : (NAMES[key] ?? key);
}

/** @param {KeyboardEvent} event */
function writes(event) {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return !isShortcut && ([...event.key].length === 1 || event.key === "Dead" || event.key === "Process");
}

/**
 * @param {Command[]} commands
 * @param {() => void} startTyping Gives the focus to the box that takes stray letters.
 */
export function listenForKeys(commands, startTyping) {
  /** @type {Command[]} */
  const all = [...commands, { keys: ["Alt+K"], does: "This list", act: () => ask("keys") }];
  const entry = (/** @type {Command} */ { keys, does }) => [
    element("dt", "", ...keys.flatMap((key) => [element("kbd", "", key), " "])),
    element("dd", "", does),
  ];
  fill("commands", ...all.flatMap(entry));

  /** The box whose typing was the reader's last deed. @type {EventTarget | null} */
  let typedIn = null;
  for (const kind of ["input", "pointerdown", "focusout"])
    addEventListener(kind, (event) => {
      typedIn = kind === "input" ? event.target : null;
    });
  // A button that had the focus would be pressed by the next space, and would take the caret from the text.
  addEventListener("mousedown", (event) => {
    if (
      event.target instanceof Element &&
      event.target.closest("button, summary, .finding, #offers") &&
      !hasOpenDialog()
    )
      event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    // A key that is held down must not decide or sign anything.
    if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
    if (event.defaultPrevented) return;
    const isSpaceOnControl =
      event.key === " " &&
      event.target instanceof Element &&
      event.target.matches("input, button:not(#confirm, #confirm-and-stay)");
    const signing = byId("signing", HTMLDialogElement);
    const isTyping =
      isInTextBox(event) && !(event.target instanceof HTMLInputElement && event.target.type === "checkbox");
    if (writes(event) && !isTyping && !isSpaceOnControl) {
      // Whoever types on has not seen the dialog, and their next Enter is no signature.
      if (signing.open) signing.close();
      if (event.key === " ") event.preventDefault();
      else if (!hasOpenDialog()) startTyping();
      return;
    }
    const name = nameOf(event);
    const command = all.find(({ keys }) => keys.includes(name));
    // In a text box, the arrows move the caret, and on a Mac Alt writes accents.
    const isTheBoxes =
      isTyping && (Object.values(NAMES).includes(name) || (event.altKey && !/^[ -~]$/.test(event.key)));
    if (!command || isTheBoxes || (command.undoes && typedIn) || hasOpenDialog()) return;
    event.preventDefault();
    typedIn = null;
    if (!event.repeat || command.repeats) command.act();
  });
}
