// The part of the signing dialog that marks a result as critical, and says who was told.

import { element, input } from "../dom.js";

/** @param {Date} moment As a `datetime-local` box has it. */
const localTime = (moment) =>
  new Date(moment.getTime() - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);

/** @param {boolean} isCritical Unless the signer says otherwise. */
export function criticalFields(isCritical) {
  const marked = input({ id: "critical", type: "checkbox", checked: isCritical });
  const told = input({ id: "told", maxLength: 120, autocomplete: "off", placeholder: "Dr Lee, by telephone" });
  const at = input({ type: "datetime-local", value: localTime(new Date()), required: true });
  const telling = element(
    "div",
    "",
    element("div", "columns", element("label", "", "Told to", told), element("label", "", "At", at)),
    element("p", "quiet", "Leave it empty if nobody has been told. The study then stays listed until somebody is."),
  );
  telling.hidden = !isCritical;
  marked.addEventListener("change", () => {
    telling.hidden = !marked.checked;
  });
  return {
    element: element("div", "critical", element("label", "choice", marked, "This is a critical result"), telling),
    /** @returns {Criticality} */
    value: () => ({ marked: marked.checked, told: told.value, told_at: new Date(at.value).getTime() }),
  };
}
