// The dialog in which a reader keeps their own macros. The typing box offers them, and the site's.

import { Failure, json } from "../api.js";
import { ask, button, byId, element, fill, onClick } from "../dom.js";
import { capitalised } from "../words.js";

const PARTS = /** @type {const} */ (["name", "findings", "text", "impression"]);

/** @param {(typeof PARTS)[number]} part */
const box = (part) => /** @type {HTMLInputElement} */ (byId(`macro-${part}`));

/** @param {Macro} macro */
function edit(macro) {
  for (const part of PARTS) box(part).value = macro[part];
  box("name").focus();
}

/** @param {Macros} macros */
function list({ own, site }) {
  const row = (/** @type {Macro} */ macro, /** @type {import("../dom.js").Child} */ last) =>
    element(
      "li",
      "",
      button(macro.name, () => edit(macro)),
      element("small", "quiet", [macro.findings, macro.text, macro.impression].filter(Boolean).join(" · ")),
      last,
    );
  const remove = (/** @type {Macro} */ macro) =>
    button("Delete", async () => {
      // It stays in the form, so that Save brings it back.
      if (await send(`?${new URLSearchParams({ name: macro.name })}`, { method: "DELETE" })) edit(macro);
    });
  fill(
    "macro-list",
    ...own.map((macro) => row(macro, remove(macro))),
    ...site.map((macro) => row(macro, element("small", "", "The site's"))),
  );
}

/**
 * Gives whether the node did it.
 * @param {string} query
 * @param {import("../api.js").Options} [options]
 */
async function send(query, options) {
  const answer = await json(`/api/macros${query}`, options).catch((failure) => failure);
  const hasFailed = answer instanceof Failure;
  fill("macro-fault", hasFailed && `${capitalised(answer.message)}.`);
  if (!hasFailed) list(answer);
  return !hasFailed;
}

/**
 * @param {import("./session.js").Session} session
 * @param {import("./outbox.js").Outbox} outbox
 */
export function keepMacros(session, outbox) {
  // In its turn, so that the form holds all that has been typed.
  const open = () =>
    outbox.command(async () => {
      const blank = { name: "", findings: "", text: "", impression: "" };
      const [fromStudy] = await Promise.all([json(`${session.path}/macro`).catch(() => blank), send("")]);
      ask("macros");
      edit(fromStudy);
    });
  onClick("show-macros", open);
  onClick("close-macros", () => byId("macros", HTMLDialogElement).close());
  byId("macro-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = Object.fromEntries(PARTS.map((part) => [part, box(part).value.trim()]));
    if (!(await send("", { method: "POST", body }))) return;
    byId("macros", HTMLDialogElement).close();
    session.tell(`Saved. Type “${body.name}” to use it.`, "plain");
  });
  session.subscribe(() => Object.assign(byId("show-macros"), { disabled: !session.canAct }));
}
