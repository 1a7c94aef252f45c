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
 * @param {Child} label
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
 * So a listener must not rely on anything that its element does not show.
 * @param {string | Element} target An element, or its id.
 * @param {...Child} children
 */
export function fill(target, ...children) {
  const parent = typeof target === "string" ? byId(target) : target;
  const fresh = [...element("div", "", ...children).childNodes];
  const focused = [...parent.querySelectorAll("a, button")].findIndex((it) => it.matches(":focus"));
  while (parent.childNodes.length > fresh.length) parent.lastChild?.remove();
  for (const [at, child] of fresh.entries()) {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  }
  const successor = parent.querySelectorAll("a, button")[focused];
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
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
 * @param {string | HTMLDialogElement} target A dialog, or its id.
 * @returns {Promise<string>}
 */
export function ask(target) {
  const dialog = typeof target === "string" ? byId(target, HTMLDialogElement) : target;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/**
 * @param {"danger" | "warning" | "good" | "plain"} tone
 * @param {Child} message
 * @param {...Child} actions
 */
export const banner = (tone, message, ...actions) =>
  element("div", `banner ${tone}`, element("p", "", message), ...actions);

/**
 * @param {string} href
 * @param {...Child} children
 */
export const link = (href, ...children) => Object.assign(element("a", "", ...children), { href });

/** @param {Record<string, string | number | boolean>} properties */
export function input(properties) {
  const made = element("input", "");
  Object.assign(made, properties);
  return made;
}

/** @param {Event} event */
export const isInTextBox = (event) =>
  event.target instanceof Element && event.target.matches("input, textarea, select");

export const hasOpenDialog = () => document.querySelector("dialog[open]") !== null;
