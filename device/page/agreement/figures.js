// The tables of figures: one row for each finding, or for each group of one finding's studies.

import { button, element } from "../dom.js";
import { capitalised } from "../words.js";
import { intervalPlot, trendPlot } from "./plots.js";

/** @typedef {keyof FindingFigures["intervals"]} Measure */
/** @typedef {(figures: FindingFigures) => number[]} Fraction */

/** Each with its heading, what it means, and its counts. @type {[Measure, string, string, Fraction | null][]} */
const COLUMNS = [
  ["sensitivity", "Sensitivity", "asserted, of the positives", (it) => [it.true_assertions, it.positives]],
  [
    "sensitivity_with_questions",
    "With questions",
    "asserted or asked, of the positives",
    (it) => [it.true_assertions + it.true_questions, it.positives],
  ],
  [
    "predictive_value",
    "Predictive value",
    "true, of the assertions",
    (it) => [it.true_assertions, it.true_assertions + it.false_assertions],
  ],
  [
    "questions",
    "Questions",
    "asked, of all studies",
    (it) => [it.true_questions + it.false_questions, it.positives + it.negatives],
  ],
  ["auroc", "AUROC", "of the probabilities", null],
];
const GROUPINGS = [
  ["unit", "By X-ray unit"],
  ["projection", "By projection"],
  ["sex", "By sex"],
  ["age", "By age"],
  ["release", "By release"],
  ["month", "By month"],
];

/**
 * @param {FindingFigures | undefined} figures
 * @param {Measure} measure
 */
function estimate(figures, measure) {
  const [value, interval] = [figures?.[measure], figures?.intervals[measure]];
  return typeof value === "number" && interval ? { value, interval } : null;
}

/**
 * @param {Node | string} label
 * @param {FindingFigures} figures
 * @param {FindingFigures} [whole] Of all studies, if these are a group's.
 */
function row(label, figures, whole) {
  const cells = COLUMNS.map(([measure, , , fraction]) => {
    const found = estimate(figures, measure);
    if (!found) return element("td", "quiet", figures.assessed || measure !== "sensitivity" ? "–" : "not assessed");
    const digits = (/** @type {number} */ share) => (fraction ? (100 * share).toFixed(0) : share.toFixed(2));
    const counts = fraction?.(figures).map((count) => count.toLocaleString());
    const words = element(
      "p",
      "",
      element("b", "", `${digits(found.value)}${fraction ? "%" : ""}`),
      element("small", "quiet", found.interval.map(digits).join("–")),
      element("small", "quiet", counts?.join("/")),
    );
    return element("td", "", words, intervalPlot(found, whole?.[measure] ?? null));
  });
  const { positives, negatives, too_few } = figures;
  const cases = element("p", "", `${positives.toLocaleString()} of ${(positives + negatives).toLocaleString()}`);
  return element(
    "tr",
    too_few ? "few" : "",
    element("th", "", label),
    element("td", "", cases, too_few && element("small", "warning", "too few cases")),
    ...cells,
  );
}

/** @param {HTMLElement[]} rows */
function table(rows) {
  const headings = COLUMNS.map(([, name, meaning]) => element("th", "", name, element("small", "", meaning)));
  const positives = element("th", "", "Positives", element("small", "", "by the reports"));
  const head = element("thead", "", element("tr", "", element("td", ""), positives, ...headings));
  return element("table", "figures", head, element("tbody", "", ...rows));
}

/**
 * Those that the model assesses come first, and of those the most often reported or raised.
 * @param {Figures} figures
 * @param {number} rows
 * @param {(id: string) => void} choose
 */
export function findingsTable({ findings }, rows, choose) {
  const known = Object.entries(findings).flatMap(([id, figures]) => (figures ? [{ id, figures }] : []));
  const cases = (/** @type {FindingFigures} */ it) => it.positives + it.false_assertions + it.false_questions;
  known.sort((a, b) => Number(b.figures.assessed) - Number(a.figures.assessed) || cases(b.figures) - cases(a.figures));
  const chooser = (/** @type {string} */ id, /** @type {string} */ name) => button(capitalised(name), () => choose(id));
  return table(known.slice(0, rows).map(({ id, figures }) => row(chooser(id, figures.name), figures)));
}

/**
 * @param {AgreementView["breakdown"]} breakdown
 * @param {string} by
 * @param {string} id
 */
const groups = (breakdown, by, id) =>
  Object.entries(breakdown[by] ?? {}).flatMap(([name, group]) => {
    const figures = group?.findings[id];
    return figures ? [{ name, figures }] : [];
  });

/**
 * @param {AgreementView["breakdown"]} breakdown
 * @param {string} id
 * @param {FindingFigures} whole
 */
export function breakdownTable(breakdown, id, whole) {
  const rows = GROUPINGS.flatMap(([by, heading]) => [
    element("tr", "grouping", Object.assign(element("th", "", heading), { colSpan: COLUMNS.length + 2 })),
    ...groups(breakdown, by, id).map(({ name, figures }) => row(name, figures, whole)),
  ]);
  return table([row("All studies", whole), ...rows]);
}

/**
 * Nothing until there are two months.
 * @param {AgreementView["breakdown"]} breakdown
 * @param {string} id
 */
export function trend(breakdown, id) {
  const months = groups(breakdown, "month", id);
  const series = COLUMNS.filter(([measure]) => measure !== "sensitivity_with_questions").map(([kind, name]) => ({
    name,
    kind,
    points: months.map(({ figures }) => estimate(figures, kind)),
  }));
  const names = months.map(({ name }) => name);
  return months.length > 1 && trendPlot(names, series);
}
