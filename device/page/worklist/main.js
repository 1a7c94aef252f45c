// The worklist, kept up to date.

import { call, json, poll, user } from "../api.js";
import { button, byId, element, fill, hasOpenDialog, isInTextBox, onClick } from "../dom.js";
import { filterOf, showLastSigned } from "../trail.js";
import { capitalised } from "../words.js";
import { listState, setListState } from "./address.js";
import { showRefusals } from "./refusals.js";
import { Rows } from "./rows.js";
import { Uploads } from "./upload.js";

const PAGE = 50;
const SCROLL_PAUSE_MILLISECONDS = 150;
/** @type {[Show, string][]} */
const TABS = [
  ["open", "To read"],
  ["urgent", "Urgent"],
  ["normal", "Likely normal"],
  ["attention", "Needs attention"],
  ["signed", "Signed"],
  ["all", "All"],
];

const controls = {
  search: byId("search", HTMLInputElement),
  finding: byId("finding", HTMLSelectElement),
  days: byId("period", HTMLSelectElement),
};
const rows = new Rows();
let latestRequest = 0;
/** The query of the rows on screen. */
let shownQuery = "";

const offset = () => Math.max(0, Number.parseInt(listState().offset, 10) || 0);

/**
 * @param {number} listed
 * @param {Counts} counts
 */
function showCounts(listed, counts) {
  const { show } = listState();
  const tab = (/** @type {[Show, string]} */ [key, label]) => {
    const count = counts[key] + (key === "attention" ? counts.refused : 0);
    const made = button(label, () => go({ show: key }), key === show);
    const tone = count > 0 && { urgent: "danger", attention: "warning" }[/** @type {string} */ (key)];
    made.append(element("span", `count ${tone || ""}`, count.toLocaleString()));
    return Object.assign(made, { value: key });
  };
  fill("tabs", ...TABS.map(tab));

  const isFiltered = Object.values(controls).some((control) => control.value.trim());
  const isNew = counts.all === 0 && !isFiltered;
  byId("first-steps").hidden = !isNew || !byId("silent").hidden;
  byId("nothing").hidden = isNew || !byId("list").hidden;
  const elsewhere = counts.all > 0 ? ` ${counts.all.toLocaleString()} under All.` : "";
  fill(
    "nothing",
    isFiltered
      ? `Nothing here matches.${elsewhere}`
      : "Nothing here. Send a study by DICOM, or drop files on this page.",
  );
  const [from, total] = [offset(), counts[/** @type {Show} */ (show)]];
  byId("paging").hidden = total <= PAGE;
  fill("range", `${(from + 1).toLocaleString()} to ${(from + listed).toLocaleString()} of ${total.toLocaleString()}`);
  byId("previous", HTMLButtonElement).disabled = from === 0;
  byId("next", HTMLButtonElement).disabled = from + PAGE >= total;
}

async function refresh(background = false) {
  const [request, query] = [++latestRequest, `${filterOf(location)}&offset=${offset()}&limit=${PAGE}`];
  const response = await call(`/api/studies?${query}`, { background });
  /** @type {[Summary[], Counts]} */
  const [studies, counts] = [await response.json(), JSON.parse(response.headers.get("x-counts") ?? "")];
  const showsRefusals = counts.refused > 0 && (listState().show === "attention" || counts.all === 0);
  const refusals = showsRefusals ? await json("/api/refusals", { background }) : [];
  if (request !== latestRequest) return;
  if (studies.length === 0 && offset() > 0) return go({});
  const [isFirst, isAsked] = [shownQuery === "", query !== shownQuery];
  shownQuery = query;
  showRefusals(refusals, () => go({}));
  rows.show(studies, isAsked);
  showCounts(studies.length, counts);
  if (isFirst) scrollTo(0, Number(listState().scroll));
}

/** @param {Partial<import("./address.js").ListState>} changes */
function go(changes) {
  setListState({ offset: "0", scroll: "0", ...changes });
  scrollTo(0, 0);
  // The poll says if the node does not answer.
  refresh().catch(() => {});
}

/** @param {Status} status */
function showSettings({ dicom: { ae_title, listen, port }, findings, silent }) {
  byId("silent").hidden = !silent;
  const options = findings.map(({ id, name }) => new Option(capitalised(name), id));
  controls.finding.append(...options.sort((a, b) => a.text.localeCompare(b.text)));
  controls.finding.value = listState().finding;
  const host = listen === "0.0.0.0" || listen === "::" ? location.hostname : listen;
  fill("dicom", `${ae_title} at ${host}, port ${port}`);
  fill("storescu", `storescu -aec ${ae_title} ${host} ${port} chest.dcm`);
  byId("loopback").hidden = !(listen.startsWith("127.") || listen === "::1");
}

function keepScrollPosition() {
  let timer = 0;
  const keep = () => shownQuery && setListState({ scroll: String(Math.round(scrollY)) });
  history.scrollRestoration = "manual";
  addEventListener("click", keep, { capture: true });
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(keep, SCROLL_PAUSE_MILLISECONDS);
  });
}

const state = listState();
setListState(TABS.some(([key]) => key === state.show) ? {} : { show: "open" });
for (const [key, control] of Object.entries(controls)) {
  control.value = state[/** @type {keyof typeof controls} */ (key)];
  control.addEventListener(control === controls.search ? "input" : "change", () => go({ [key]: control.value }));
}
onClick("previous", () => go({ offset: String(Math.max(0, offset() - PAGE)) }));
onClick("next", () => go({ offset: String(offset() + PAGE) }));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || hasOpenDialog()) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && (!isInTextBox(event) || event.target === controls.search)) {
    const { links } = rows;
    links[links.findIndex((link) => link.matches(":focus")) + step]?.focus();
  } else if (event.key === "/" && !isInTextBox(event)) {
    controls.search.focus();
  } else return;
  event.preventDefault();
});
keepScrollPosition();
showLastSigned();
byId("choose").hidden = !user.can_sign;
new Uploads(() => refresh().catch(() => {}));
poll(async () => {
  if (controls.finding.length === 1) showSettings(await json("/api/status"));
  await refresh(true);
});
