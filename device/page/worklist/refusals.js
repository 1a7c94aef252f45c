// What was sent to the node and refused. It is no study, but somebody is waiting for its report.

import { json, user } from "../api.js";
import { banner, button, byId, element, fill } from "../dom.js";
import { isUnderPointer } from "../pointer.js";
import { age, capitalised, counted } from "../words.js";

/**
 * @param {RefusalView[]} refusals
 * @param {() => void} whenCleared
 */
export function showRefusals(refusals, whenCleared) {
  // Above the rows, so it must not come or go under the pointer.
  if (isUnderPointer(byId("rows"))) return;
  const line = (/** @type {RefusalView} */ { id, at, source, cause, count }) => {
    const clear = () => json(`/api/refusals/${id}?count=${count}`, { method: "DELETE" }).finally(whenCleared);
    const words = `Refused from ${source}, ${count > 1 ? `${counted(count, "time")}, last ` : ""}${age(at)}. ${capitalised(cause)}.`;
    return banner("warning", words, user.can_sign && Object.assign(button("Clear", clear), { value: String(id) }));
  };
  const advice = element("p", "quiet", "These were not stored, and will get no report here. Tell whoever sent them.");
  byId("refusals").hidden = refusals.length === 0;
  fill("refusals", ...refusals.map(line), advice);
}
