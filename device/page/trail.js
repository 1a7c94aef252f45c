// What one page leaves for the next: the list that the reader works through, and what they have just signed.

import { button, element, fill, link } from "./dom.js";
import { patientName } from "./words.js";

const SHOWN_MILLISECONDS = 6000;

export const rememberList = () => sessionStorage.setItem("list", location.search);

export const listAddress = () => new URL(`/${sessionStorage.getItem("list") ?? ""}`, location.href);

/**
 * @param {string} address
 * @param {Summary} [signed]
 */
export function leave(address, signed) {
  if (signed) sessionStorage.setItem("signed", JSON.stringify([signed.study, patientName(signed)]));
  location.assign(address);
}

export function showLastSigned() {
  const signed = sessionStorage.getItem("signed");
  if (!signed) return;
  sessionStorage.removeItem("signed");
  const [study, name] = JSON.parse(signed);
  const hide = () => fill("last-signed");
  const words = element("p", "", "Signed the previous study: ", link(`/studies/${study}`, element("bdi", "", name)));
  fill("last-signed", element("div", "banner good", words, button("Close", hide)));
  setTimeout(hide, SHOWN_MILLISECONDS);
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
