// Putting a study right: dismissing it, giving it its patient, or joining it with its other view.

import { json } from "./api.js";
import { ask, button, element, fill, input } from "./dom.js";
import { capitalised, patientDetails, patientName, when } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

const REASONS = ["Not a chest radiograph", "A test or quality-control image", "A duplicate", "Reported elsewhere"];
/** Studies that came this near in time are offered for joining, before anything is searched for. */
const NEARBY_MILLISECONDS = 3_600_000;
const MAX_CANDIDATES = 6;

/**
 * What a person can do about a study that has no draft.
 * @param {Summary} study
 */
export function advice({ status, views }) {
  if (status === "failed") return "Have it sent again from the X-ray unit, or dismiss it.";
  if (views.includes("lateral")) return "Wait for its frontal view, join it with that study, or report it by hand.";
  return "Report it by hand, or dismiss it.";
}

/**
 * @param {string} label
 * @param {Parameters<typeof input>[0]} properties
 */
const field = (label, properties) =>
  element("label", "", label, input({ autocomplete: "off", maxLength: 64, ...properties }));

/**
 * @param {string} name
 * @param {string} value
 * @param {...Child} label
 */
const radio = (name, value, ...label) =>
  element("label", "choice", input({ type: "radio", name, value, required: true }), element("span", "", ...label));

/**
 * @typedef {object} Task
 * @property {string} name
 * @property {string} verb On its button.
 * @property {Child[]} fields
 * @property {(values: Record<string, string>) => Call} call
 */

/**
 * A change of the study. With `next`, the study whose page follows it.
 * @typedef {{path: string, method: string, body?: object, next?: string}} Call
 */

/**
 * @param {Summary} study
 * @returns {Task}
 */
function dismissing({ revision, dismissed }) {
  const path = "/dismissal";
  if (dismissed !== null) {
    const fields = [element("p", "", `It was dismissed: ${dismissed}.`)];
    return {
      name: "Restore",
      verb: "Put it back on the list",
      fields,
      call: () => ({ path, method: "DELETE" }),
    };
  }
  const fields = [
    element("p", "quiet", "It leaves the list without a report. It stays under All, where it can be restored."),
    ...REASONS.map((reason) => radio("reason", reason, reason)),
    field("Note", { name: "note", maxLength: 150 }),
  ];
  /** @type {Task["call"]} */
  const call = ({ reason, note }) => ({
    path,
    method: "POST",
    body: { revision, reason: note.trim() ? `${reason} (${note.trim()})` : reason },
  });
  return { name: "Dismiss", verb: "Dismiss this study", fields, call };
}

/**
 * @param {Summary} study
 * @returns {Task}
 */
function identifying({ revision, patient_name, patient_id, born, sex, accession }) {
  const sexes = element(
    "select",
    "",
    ...["", "F", "M", "O"].map((code) => new Option(code, code, false, code === sex)),
  );
  const fields = [
    element("p", "quiet", "The report will carry what you give here. The image files do not change."),
    field("Name", {
      name: "name",
      value: patient_name.replace(/\^+$/, "").replaceAll("^", ", "),
      placeholder: "Family, Given",
    }),
    field("Patient ID", { name: "id", value: patient_id }),
    element(
      "div",
      "columns",
      field("Born", { name: "born", type: "date", value: born ?? "" }),
      element("label", "", "Sex", Object.assign(sexes, { name: "sex" })),
      field("Accession number", { name: "accession", value: accession, maxLength: 16 }),
    ),
  ];
  /** @type {Task["call"]} */
  const call = (patient) => ({ path: "/patient", method: "POST", body: { revision, patient } });
  return { name: "Patient", verb: "Set the patient", fields, call };
}

/**
 * @param {Summary} study
 * @returns {Task}
 */
function joining(study) {
  const [found, search] = [
    element("div", "candidates"),
    field("Find the other study", { type: "search", placeholder: "Name, ID, accession or #study" }),
  ];
  const apart = (/** @type {Summary} */ other) => Math.abs(Date.parse(other.received) - Date.parse(study.received));
  const isSame = (/** @type {Summary} */ other) =>
    other.patient_id === study.patient_id && other.patient_name === study.patient_name;
  const candidate = (/** @type {Summary} */ other) =>
    radio(
      "into",
      String(other.study),
      element("bdi", "", patientName(other)),
      !isSame(other) && element("span", "warning", " · another name or ID"),
      element(
        "p",
        "quiet",
        ...patientDetails(other, `#${other.study}`, other.views.join(" and "), when(other.received)),
      ),
    );
  /** The candidates that have another name or ID. @type {Set<string>} */
  const strangers = new Set();
  const sameness = element("label", "choice", input({ type: "checkbox", name: "same" }), "These are one patient");
  sameness.hidden = true;
  let latest = 0;
  async function find(words = "") {
    const [request, since] = [++latest, words ? 0 : Date.parse(study.received) - NEARBY_MILLISECONDS];
    const query = new URLSearchParams({ show: "open", search: words, since: String(since), limit: "200" });
    /** @type {Summary[]} */
    const open = await json(`/api/studies?${query}`).catch(() => []);
    const others = open.filter((other) => other.study !== study.study && other.status !== "signed");
    for (const other of others) if (!isSame(other)) strangers.add(String(other.study));
    others.sort((a, b) => Number(isSame(b)) - Number(isSame(a)) || apart(a) - apart(b));
    if (request === latest)
      fill(
        found,
        ...others.slice(0, MAX_CANDIDATES).map(candidate),
        others.length === 0 && "No unsigned study was found.",
      );
  }
  search.addEventListener("input", (event) => find(/** @type {HTMLInputElement} */ (event.target).value.trim()));
  find();
  const explanation =
    "Its images will move into the study that you choose, and be reported under that study's patient.";
  /** @type {Task["call"]} */
  const call = ({ into, same }) => {
    if (!into) throw new Error("choose the other study");
    if (strangers.has(into) && !same) {
      sameness.hidden = false;
      throw new Error("the two have different names or IDs. Tick the box if they are one patient");
    }
    return { path: "/join", method: "POST", body: { revision: study.revision, into: Number(into) }, next: into };
  };
  return {
    name: "Join",
    verb: "Join the two",
    fields: [element("p", "quiet", explanation), search, found, sameness],
    call,
  };
}

/**
 * @param {Summary} study
 * @param {(call: Call) => Promise<unknown>} send
 */
export async function manage(study, send = (call) => json(`/api/studies/${study.study}${call.path}`, call)) {
  const tasks = [dismissing(study), ...(study.dismissed === null ? [identifying(study), joining(study)] : [])];
  const [tabs, form, refusal] = [element("div", "segments"), element("form", ""), element("p", "danger")];
  const heading = [
    element("h2", "", patientName(study)),
    element("p", "quiet", ...patientDetails(study, `#${study.study}`)),
  ];
  const dialog = Object.assign(element("dialog", "", element("div", "", ...heading), tabs, form), { id: "managing" });
  let task = tasks[0];
  function show(/** @type {Task} */ chosen) {
    task = chosen;
    fill(
      tabs,
      ...tasks.map((one) =>
        Object.assign(
          button(one.name, () => show(one), one === task),
          { value: one.name },
        ),
      ),
    );
    fill(refusal);
    const actions = element(
      "div",
      "actions",
      element("button", "primary", task.verb),
      button("Cancel", () => dialog.close()),
    );
    form.replaceChildren(element("div", "fields", ...task.fields), refusal, actions);
  }
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await send(task.call(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)))));
      dialog.close();
    } catch (error) {
      const { code, message } = /** @type {import("./api.js").Failure} */ (error);
      fill(
        refusal,
        code === "stale" ? "The study has changed. Close this, and look at it again." : `${capitalised(message)}.`,
      );
    }
  });
  show(!study.has_patient && !study.reason ? (tasks[1] ?? task) : task);
  document.body.append(dialog);
  await ask(dialog);
  dialog.remove();
}
