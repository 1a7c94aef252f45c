// The worklist, kept up to date.

import { call, json, poll } from "./api.js";
import { button, byId, element, fill, isShortcut, onClick } from "./dom.js";
import { takeFiles } from "./upload.js";
import { age, capitalised, patientDetails, patientName, standing, when } from "./words.js";

const PAGE = 50;
/** @type {[Show, string][]} */
const TABS = [
  ["open", "To read"],
  ["urgent", "Urgent"],
  ["attention", "Needs attention"],
  ["signed", "Signed"],
  ["all", "All"],
];

const search = byId("search", HTMLInputElement);
const finding = byId("finding", HTMLSelectElement);
const period = byId("period", HTMLSelectElement);
/** @type {Show} */
let show = "open";
let offset = 0;
let latestRequest = 0;

function query() {
  const parameters = new URLSearchParams({ show, search: search.value, finding: finding.value });
  if (period.value) {
    const day = new Date();
    day.setDate(day.getDate() - Number(period.value));
    parameters.set("since", String(day.setHours(0, 0, 0, 0)));
  }
  return `${parameters}&offset=${offset}&limit=${PAGE}`;
}

/** @param {Summary} study */
function findingsCell(study) {
  const chips = study.raised.map(({ name, urgent, state }) =>
    element("span", urgent ? "chip danger" : "chip", state === "uncertain" ? `possible ${name}` : name),
  );
  const rest = study.undecided ? `${study.undecided} undecided` : chips.length === 0 && "None raised";
  const reasonTone = study.status === "signed" ? "quiet" : "warning";
  return element(
    "td",
    "",
    ...chips,
    study.undecided !== null && element("span", "quiet", rest),
    study.reason && element("p", reasonTone, `${capitalised(study.reason)}.`),
    ...study.flags.map((flag) => element("p", "warning", flag)),
  );
}

/** @param {Summary} study */
function row(study) {
  const link = element("a", "", element("bdi", "", patientName(study)));
  link.href = `/studies/${study.study}`;
  const received = element("td", "", age(study.received), element("p", "quiet", `#${study.study}`));
  received.title = when(study.received);
  const needsAttention = study.flags.length > 0 || (study.reason && study.status !== "signed");
  const tone = study.urgent ? "urgent" : needsAttention && "attention";
  const made = element(
    "tr",
    tone || "",
    element("td", "", link, element("p", "quiet", ...patientDetails(study))),
    received,
    findingsCell(study),
    element("td", "", standing(study)),
  );
  made.addEventListener("click", (event) => {
    if (!(event.target instanceof Node && link.contains(event.target))) link.click();
  });
  return made;
}

const links = () => [...byId("rows").querySelectorAll("a")];

/**
 * @param {Summary[]} studies
 * @param {Record<Show, number>} counts
 */
function render(studies, counts) {
  const tab = (/** @type {[Show, string]} */ [key, label]) =>
    button(`${label} ${counts[key].toLocaleString()}`, () => go(key, 0), key === show);
  fill("tabs", ...TABS.map(tab));
  const focused = links().find((link) => link === document.activeElement)?.href;
  fill("rows", ...studies.map(row));
  links()
    .find((link) => link.href === focused)
    ?.focus({ preventScroll: true });

  const isFiltered = Boolean(search.value.trim() || finding.value || period.value);
  const isNew = counts.all === 0 && !isFiltered;
  byId("list").hidden = studies.length === 0;
  byId("first-steps").hidden = !isNew;
  byId("nothing").hidden = isNew || studies.length > 0;
  const elsewhere = counts.all > 0 ? ` ${counts.all.toLocaleString()} under All.` : "";
  fill(
    "nothing",
    isFiltered
      ? `Nothing here matches.${elsewhere}`
      : "Nothing here. Send a study by DICOM, or drop files on this page.",
  );
  byId("paging").hidden = counts[show] <= PAGE;
  fill(
    "range",
    `${(offset + 1).toLocaleString()} to ${(offset + studies.length).toLocaleString()} of ${counts[show].toLocaleString()}`,
  );
  byId("previous", HTMLButtonElement).disabled = offset === 0;
  byId("next", HTMLButtonElement).disabled = offset + PAGE >= counts[show];
}

async function refresh(background = false) {
  const request = ++latestRequest;
  const response = await call(`/api/studies?${query()}`, { background });
  /** @type {Summary[]} */
  const studies = await response.json();
  if (request !== latestRequest) return;
  if (studies.length === 0 && offset > 0) return go(show, 0);
  render(studies, JSON.parse(response.headers.get("x-counts") ?? ""));
}

/**
 * @param {Show} tab
 * @param {number} from
 */
function go(tab, from) {
  [show, offset] = [tab, from];
  refresh();
}

/** @param {Status} status */
function showSettings({ dicom: { ae_title, listen, port }, findings }) {
  finding.append(...findings.map(({ id, name }) => new Option(capitalised(name), id)));
  const host = listen === "0.0.0.0" || listen === "::" ? location.hostname : listen;
  fill("dicom", `${ae_title} at ${host}, port ${port}`);
  fill("storescu", `storescu -aec ${ae_title} ${host} ${port} chest.dcm`);
  byId("loopback").hidden = !(listen.startsWith("127.") || listen === "::1");
}

for (const control of [search, finding, period]) control.addEventListener("input", () => go(show, 0));
onClick("previous", () => go(show, offset - PAGE));
onClick("next", () => go(show, offset + PAGE));
addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && (isShortcut(event) || event.target === search)) {
    const all = links();
    all[all.findIndex((link) => link.matches(":focus")) + step]?.focus();
  } else if (event.key === "/" && isShortcut(event)) {
    search.focus();
  } else return;
  event.preventDefault();
});
takeFiles(() => go("open", 0));
showSettings(await json("/api/status"));
poll(() => refresh(true));
await refresh();
