// A finding's occurrences: changing one, and writing them for the node and for a person.

import { isRaised } from "../words.js";

/** Strongest first. @type {State[]} */
const STRENGTHS = ["present", "uncertain", "undecided", "absent", "omitted", "not_assessed"];
const SIZE = /^\d+mm$/;
/** It describes a finding that is absent. */
export const RESOLVED = "resolved";

/** @param {string} word */
export const isSide = (word) => ["left", "right", "bilateral"].includes(word);

/**
 * @param {State} state
 * @returns {Occurrence}
 */
export const bare = (state) => ({ state, modifiers: [], sentence: null });

/** @param {Occurrence[]} occurrences */
export const stateOf = (occurrences) =>
  STRENGTHS.find((state) => occurrences.some((one) => one.state === state)) ?? "omitted";

/**
 * @param {Kind} kind
 * @param {string} word
 */
export const groupOf = (kind, word) =>
  kind.groups.find((group) => (SIZE.test(word) ? group.millimetres : group.words.some((own) => own.word === word)));

/**
 * @param {Kind} kind
 * @param {Occurrence} occurrence
 * @param {Group | undefined} group
 */
export const wordIn = (kind, occurrence, group) => occurrence.modifiers.find((word) => groupOf(kind, word) === group);

/**
 * The word that has to stand beside this one: the lingula is on the left.
 * @param {Kind} kind
 * @param {string} word
 */
function companion(kind, word) {
  const group = groupOf(kind, word);
  return group?.words.find((own) => own.word === word)?.implies ?? group?.needs ?? undefined;
}

/**
 * Each word takes the place of any that it cannot stand beside, and raises the finding unless that has resolved.
 * @param {Kind} kind
 * @param {Occurrence} occurrence
 * @param {string[]} words
 * @returns {Occurrence}
 */
export function withWords(kind, occurrence, words) {
  const all = [...words, ...words.flatMap((word) => companion(kind, word) ?? []), ...occurrence.modifiers];
  const chosen = kind.groups.flatMap((group) => all.find((word) => groupOf(kind, word) === group) ?? []);
  const modifiers = chosen.filter((word) => {
    const other = companion(kind, word);
    return !other || chosen.every((one) => one === other || groupOf(kind, one) !== groupOf(kind, other));
  });
  const isPlace = (/** @type {string} */ word) => word === RESOLVED || groupOf(kind, word)?.locates;
  if (modifiers.includes(RESOLVED) && (words.includes(RESOLVED) || words.every(isPlace)))
    return { ...bare("absent"), modifiers: modifiers.filter(isPlace) };
  const state = isRaised(occurrence.state) ? occurrence.state : "present";
  return { ...occurrence, state, modifiers: modifiers.filter((word) => word !== RESOLVED) };
}

/**
 * With the word goes all that depends on it.
 * @param {Kind} kind
 * @param {Occurrence} occurrence
 * @param {string} word
 */
export function without(kind, occurrence, word) {
  const stays = (/** @type {string} */ other) => word !== RESOLVED && other !== word && companion(kind, other) !== word;
  return { ...occurrence, modifiers: occurrence.modifiers.filter(stays) };
}

/**
 * @param {string} id
 * @param {Occurrence[]} occurrences
 */
export function asEdit(id, occurrences) {
  const one = (/** @type {Occurrence} */ { state, modifiers, sentence }) => {
    // Braces enclose the sentence.
    const words = sentence?.replaceAll("{", "(").replaceAll("}", ")").replace(/\s+/g, " ").trim();
    return [state, ...modifiers, ...(words ? [`{${words}}`] : [])].join(":");
  };
  return `${id}=${occurrences.map(one).join("+")}`;
}

/**
 * @param {Kind} kind
 * @param {string} word
 */
export const labelOf = (kind, word) =>
  groupOf(kind, word)?.words.find((own) => own.word === word)?.label ?? word.replace(/mm$/, " mm");

/**
 * As in "possible, left, small".
 * @param {Kind} kind
 * @param {Occurrence} occurrence
 */
export function detailsOf(kind, { state, modifiers, sentence }) {
  const words = modifiers.map((word) => labelOf(kind, word));
  return [state === "uncertain" && "possible", ...words, sentence && "in your words"].filter(Boolean).join(", ");
}

/**
 * As in "pleural effusion present (left, small)".
 * @param {Kind} kind
 * @param {Occurrence[]} occurrences
 */
export function described(kind, occurrences) {
  const state = stateOf(occurrences);
  const details = occurrences.map((one) => detailsOf(kind, one.state === state ? { ...one, state: "present" } : one));
  return `${kind.name} ${state}${details.some(Boolean) ? ` (${details.join("; ")})` : ""}`;
}
