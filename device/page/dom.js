// Every string reaches the page through here, as text. The content policy forbids the other ways.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => children.filter((child) => typeof child === "string" || child instanceof Node);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...present(children));
  return made;
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {boolean} [pressed]
 */
export function button(label, act, pressed) {
  const made = element("button", "", label);
  made.type = "button";
  made.addEventListener("click", act);
  if (pressed !== undefined) made.setAttribute("aria-pressed", String(pressed));
  return made;
}

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page has no ${id}`);
  return /** @type {Kind} */ (found);
}

/**
 * What is there stays if it looks the same, and with it a selection, the focus or a click that has begun.
 * @param {string} id
 * @param {...Child} children
 */
export function fill(id, ...children) {
  const [parent, fresh] = [byId(id), [...element("div", "", ...children).childNodes]];
  while (parent.childNodes.length > fresh.length) parent.lastChild?.remove();
  for (const [at, child] of fresh.entries()) {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  }
}

/**
 * @param {string} id
 * @param {() => void} act
 */
export function onClick(id, act) {
  byId(id).addEventListener("click", act);
}

/**
 * Shows a dialog, and gives the value of the button that closed it.
 * @param {string} id
 * @returns {Promise<string>}
 */
export function ask(id) {
  const dialog = byId(id, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** @param {KeyboardEvent} event */
export function isShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"));
}
