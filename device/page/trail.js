// What one page leaves for the next: the list that the reader works through, and what they have just signed.

import { json } from "./api.js";
import { button, element, fill, link } from "./dom.js";
import { capitalised, patientName } from "./words.js";

const SHOWN_MILLISECONDS = 6000;

export const rememberList = () => sessionStorage.setItem("list", location.search);

export const listAddress = () => new URL(`/${sessionStorage.getItem("list") ?? ""}`, location.href);

/**
 * @param {string} address
 * @param {Summary} [signed]
 */
export function leave(address, signed) {
  if (signed) {
    const leaves = Date.now() + (signed.take_back ?? 0);
    sessionStorage.setItem("signed", JSON.stringify([signed.study, signed.revision, patientName(signed), leaves]));
  }
  location.assign(address);
}

export function showLastSigned() {
  const signed = sessionStorage.getItem("signed");
  if (!signed) return;
  sessionStorage.removeItem("signed");
  const [study, revision, name, leaves] = JSON.parse(signed);
  const [address, hide] = [`/studies/${study}`, () => fill("last-signed")];
  const left = () => Math.ceil((leaves - Date.now()) / 1000);
  const [line, countdown] = [element("p", ""), element("span", "quiet unbroken")];
  const undo = Object.assign(button("Take back", takeBack), { value: "back" });
  const say = (/** @type {string} */ tone, /** @type {string} */ words) => {
    fill(line, words, link(address, element("bdi", "", name)));
    hide();
    fill("last-signed", element("div", `banner ${tone}`, line, countdown, undo, button("Close", hide)));
  };
  function count() {
    fill(countdown, `Leaves in ${left()} s`);
    countdown.hidden = undo.hidden = left() <= 0;
  }
  const timers = [setInterval(count, 250), setTimeout(hide, 1000 * Math.max(0, left()) + SHOWN_MILLISECONDS)];
  // The unit may have corrected an image meanwhile, and then the report is held back.
  const check = (/** @type {Summary} */ { needs_check, flags }) => {
    if (!needs_check) return;
    timers.forEach(clearTimeout);
    say("danger", `${flags.join(" ")} Check the previous study: `);
  };
  if (left() > 0) timers.push(setTimeout(() => json(`/api${address}`).then(check, () => {}), 1000 * left()));
  function takeBack() {
    timers.forEach(clearTimeout);
    countdown.hidden = undo.hidden = true;
    json(`/api${address}/signature?revision=${revision}`, { method: "DELETE" }).then(
      () => location.assign(address),
      (error) => say("danger", `Not taken back. ${capitalised(error.message)}: `),
    );
  }
  count();
  say("good", "Signed the previous study: ");
}

/** The node's filter for the list at this address. @param {URL | Location} address */
export function filterOf(address) {
  const given = new URLSearchParams(address.search);
  const filter = new URLSearchParams({ show: given.get("show") ?? "open" });
  for (const key of ["search", "finding"]) filter.set(key, given.get(key) ?? "");
  const days = Number.parseInt(given.get("days") ?? "", 10);
  if (days >= 0) {
    const day = new Date();
    day.setDate(day.getDate() - days);
    filter.set("since", String(day.setHours(0, 0, 0, 0)));
  }
  return filter;
}
