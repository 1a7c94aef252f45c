// Reads a few typed words, such as "small l eff", as a finding with its details. Every word has to be
// accounted for, so a reading never says less or more than was typed.

import { bare, groupOf, RESOLVED, withWords } from "./occurrences.js";

/**
 * @typedef {object} Reading
 * @property {Kind} kind
 * @property {State | undefined} state If the words gave one.
 * @property {string[]} words Its modifiers.
 * @property {number} rank Lower is better.
 */

/** @type {Map<string, State>} */
const STATE_WORDS = new Map([
  ["no", "absent"],
  ["absent", "absent"],
  ["present", "present"],
  ["possible", "uncertain"],
  ["probable", "uncertain"],
  ["uncertain", "uncertain"],
  ["unsure", "uncertain"],
]);
const FILLERS = ["a", "an", "at", "in", "of", "the", "zone", "sided", "tip"];
/** @type {Map<string, string[]>} */
const SHORTHAND = new Map(
  Object.entries({
    l: ["left"],
    lt: ["left"],
    r: ["right"],
    rt: ["right"],
    both: ["bilateral"],
    small: ["mild"],
    large: ["severe"],
    apex: ["apical"],
    mid: ["middle"],
    base: ["lower"],
    basal: ["lower"],
    basilar: ["lower"],
    bibasal: ["bilateral", "lower"],
    bibasilar: ["bilateral", "lower"],
    hilum: ["hilar"],
    stable: ["unchanged"],
    drain: ["chest_drain"],
    ett: ["endotracheal_tube"],
    ng: ["enteric_tube"],
    ngt: ["enteric_tube"],
    "ng tube": ["enteric_tube"],
    "chest tube": ["chest_drain"],
    cvc: ["central_line"],
    icd: ["defibrillator"],
    cabg: ["bypass_grafts"],
    rul: ["right", "upper_lobe"],
    rml: ["right", "middle_lobe"],
    rll: ["right", "lower_lobe"],
    lul: ["left", "upper_lobe"],
    lll: ["left", "lower_lobe"],
  }),
);
/** Their words say nothing of which finding is meant. */
const COMMON_GROUPS = ["side", "severity", "place", "size", "change", "recommendation"];
/** What a word that is only begun adds to a rank. */
const UNFINISHED = 2;
const LONGEST_PHRASE = 4;
const MAX_WORDS = 12;

/** @param {string} text */
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/**
 * Sizes become modifiers. Text with a sentence's punctuation has no words here: it is prose.
 * @param {string} text
 */
function tokens(text) {
  const sized = text.replace(/(\d+(?:[.,]\d+)?) ?(mm|cm)\b/gi, (_, number, unit) => {
    return `${Math.round(Number(number.replace(",", ".")) * (unit.toLowerCase() === "cm" ? 10 : 1))}mm`;
  });
  return /[^\p{L}\p{N}\s,'/-]/u.test(sized) ? [] : wordsOf(sized);
}

/**
 * Every way to type one of its modifiers.
 * @param {Kind} kind
 */
function phrasesOf(kind) {
  const phrases = new Map([...SHORTHAND].filter(([, words]) => words.every((word) => groupOf(kind, word))));
  for (const { word, label } of kind.groups.flatMap((group) => group.words))
    for (const phrase of [label, word]) phrases.set(wordsOf(phrase).join(" "), [word]);
  return phrases;
}

/**
 * Takes the longest phrases first, so that "upper lobe" is not read as "upper".
 * @param {Kind} kind
 * @param {Map<string, string[]>} phrases
 * @param {string[]} typed
 */
function split(kind, phrases, typed) {
  const [words, rest] = /** @type {string[][]} */ ([[], []]);
  for (let at = 0, length = 1; at < typed.length; at += length) {
    const phrase = () => phrases.get(typed.slice(at, at + length).join(" "));
    for (length = Math.min(LONGEST_PHRASE, typed.length - at); length > 1 && !phrase(); ) length--;
    const isSize = /^[1-9]\d{0,2}mm$/.test(typed[at]) && groupOf(kind, typed[at]);
    const found = phrase() ?? (isSize ? [typed[at]] : undefined);
    if (found) words.push(...found);
    else if (typed.length === 1 || !FILLERS.includes(typed[at])) rest.push(typed[at]);
  }
  return { words, rest };
}

/**
 * How well these words pick out this name: 0 for all of it, more for less, and Infinity for not at all.
 * @param {string} name
 * @param {string[]} typed
 * @param {number} obscurity What it costs besides, if a word is only begun.
 */
function likeness(name, typed, obscurity = 0) {
  const own = wordsOf(name);
  const costs = typed.map((word) => {
    const at = own.findIndex((one) => one.startsWith(word) || `${one}s` === word);
    return at < 0 ? Infinity : (own[at].length <= word.length ? 0 : UNFINISHED + obscurity) + Math.min(at, 1) / 4;
  });
  return Math.max(...costs) + (own.length > typed.length ? 0.25 : 0);
}

/**
 * @param {Kind} kind
 * @param {Map<string, string[]>} phrases
 * @param {string[]} typed
 * @param {number} unnamed The rank of details that come without the finding's name.
 * @returns {{words: string[], rank: number}[]}
 */
function matches(kind, phrases, typed, unnamed) {
  const { words, rest } = split(kind, phrases, typed);
  const named = (/** @type {string[]} */ by) =>
    Math.min(likeness(kind.name, by), ...kind.aliases.map((alias) => likeness(alias, by, 0.5)));
  if (rest.length > 0) return [{ words, rank: named(rest) }];
  if (words.length === 0) return [];
  const own = words.filter((word) => !COMMON_GROUPS.includes(groupOf(kind, word)?.name ?? ""));
  // "Chest drain" names a device, and one that is in place before one that is misplaced.
  const byOwnWords = own.length > 0 ? Math.min(named(own.flatMap(wordsOf)), kind.urgent ? 1.5 : 1) : Infinity;
  return [
    { words, rank: Math.min(unnamed, byOwnWords) },
    { words: own, rank: named(typed) + 0.1 },
  ];
}

/**
 * @param {Kind} kind
 * @param {string[]} typed
 * @param {State | undefined} state
 * @param {boolean} isSelected
 * @returns {Reading[]}
 */
function readAs(kind, typed, state, isSelected) {
  const [phrases, last] = [phrasesOf(kind), typed[typed.length - 1]];
  const isBegun = (/** @type {string} */ word) => last.length > 1 && word !== last && word.startsWith(last);
  const endings = new Set(
    [...phrases.keys()].flatMap((phrase) => {
      const own = phrase.split(" ");
      return own.flatMap((word, at) => (isBegun(word) ? own.slice(at).join(" ") : []));
    }),
  );
  const completed = [...endings]
    .flatMap((ending) =>
      matches(kind, phrases, [...typed.slice(0, -1), ...ending.split(" ")], isSelected ? 0.9 : Infinity),
    )
    .map(({ words, rank }) => ({ words, rank: rank + UNFINISHED - 0.1 }));
  const isSound = (/** @type {{words: string[], rank: number}} */ { words, rank }) => {
    const kept = withWords(kind, bare("present"), words);
    const fitsState = words.length === 0 || !state || (state === "absent") === (kept.state === "absent");
    return rank < Infinity && fitsState && words.every((word) => kept.modifiers.includes(word));
  };
  const all = [...matches(kind, phrases, typed, isSelected ? -1 : Infinity), ...completed];
  const best = all
    .filter(isSound)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, 1);
  return best.map(({ words, rank }) => ({ kind, words, rank, state: words.includes(RESOLVED) ? "absent" : state }));
}

/**
 * Best first. Details alone are read as the selected finding's.
 * @param {string} text
 * @param {Kind[]} kinds
 * @param {string | undefined} selected
 */
export function readings(text, kinds, selected) {
  const all = tokens(text);
  const states = all.length > 1 ? all.flatMap((word) => STATE_WORDS.get(word) ?? []) : [];
  const typed = states.length > 0 ? all.filter((word) => !STATE_WORDS.has(word)) : all;
  if (typed.length === 0 || typed.length > MAX_WORDS || states.length > 1) return [];
  return kinds.flatMap((kind) => readAs(kind, typed, states[0], kind.id === selected)).sort((a, b) => a.rank - b.rank);
}
