// How names, times and states read on the page.

import { element } from "./dom.js";

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name As DICOM has it: FAMILY^GIVEN^MIDDLE^PREFIX^SUFFIX, in up to three scripts. */
export function personName(name) {
  const scripts = name.split("=").map((script) => {
    const [family, given, middle, prefix, ...suffix] = script.split("^");
    const rest = [prefix, given, middle, ...suffix].filter(Boolean).join(" ");
    return [family, rest].filter(Boolean).join(", ");
  });
  return scripts.filter(Boolean).join(" · ");
}

/** @param {Summary} study */
export const patientName = (study) => personName(study.patient_name) || `Unnamed, study ${study.study}`;

/**
 * @param {Summary} study
 * @param {...(string | null)} more
 */
export function patientDetails({ patient_id, sex, born, accession }, ...more) {
  const parts = [patient_id, sex, born && `born ${born}`, accession, ...more].filter(Boolean);
  return parts.flatMap((part, at) => [at > 0 && " · ", element("bdi", "unbroken", part)]);
}

/** @param {string} moment */
export function when(moment) {
  return new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} moment */
export function age(moment) {
  const minutes = Math.floor((Date.now() - Date.parse(moment)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/**
 * Never 0% or 100%, which no classifier has earned.
 * @param {number} probability
 */
export function percent(probability) {
  const rounded = Math.round(100 * probability);
  if (rounded === 0) return "<1%";
  return rounded === 100 ? ">99%" : `${rounded}%`;
}

/** @param {State} state */
export const isRaised = (state) => state === "present" || state === "uncertain";

const STANDINGS = {
  received: ["quiet", "Analysing…"],
  drafted: ["", "Draft"],
  not_analysed: ["warning", "Not analysed"],
  failed: ["danger", "Failed"],
  signed: ["good", "Signed"],
  delivered: ["good", "Signed, delivered"],
  waiting: ["", "Signed, not sent yet"],
  failing: ["danger", "Signed, delivery fails"],
  given_up: ["warning", "Signed, not delivered"],
};

/** @param {Summary} study */
export function standing(study) {
  if (study.dismissed !== null) return element("span", "chip quiet", "Dismissed");
  const [tone, label] = study.urgent ? ["danger", "Urgent draft"] : STANDINGS[study.delivery ?? study.status];
  return element("span", `chip ${tone}`, label);
}

/** @param {string[]} names As DICOM has them. */
export const openedBy = (names) => `Open with ${names.map(personName).join(" and ")}`;

/**
 * @param {number} count
 * @param {string} one
 */
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

/**
 * Its view, with a number if that is not enough. Notes too count the images in the order in which they came.
 * @param {StudyImage[]} images
 * @param {number} id
 */
export function imageName(images, id) {
  const at = images.findIndex((image) => image.id === id);
  const view = images[at]?.view;
  const isOnly = view && images.filter((image) => image.view === view).length === 1;
  return (view ?? "image") + (isOnly ? "" : ` ${at + 1}`);
}

/** @param {Limit} limit */
export const limitInWords = ({ words, hides_anatomy }) =>
  `Image quality: ${words}.${hides_anatomy ? " A finding could lie off the image." : ""}`;
