// The tab, search, filters, page and scroll position. They live in the address, so that Back and a reload keep them.

import { rememberList } from "../trail.js";

const DEFAULTS = { show: "open", search: "", finding: "", days: "", offset: "0", scroll: "0" };

/** @typedef {typeof DEFAULTS} ListState */

/** @returns {ListState} */
export const listState = () => ({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.search)) });

/** @param {Partial<ListState>} changes */
export function setListState(changes) {
  const defaults = new Map(Object.entries(DEFAULTS));
  const differing = Object.entries({ ...listState(), ...changes }).filter(
    ([key, value]) => value !== defaults.get(key),
  );
  history.replaceState(null, "", differing.length > 0 ? `/?${new URLSearchParams(differing)}` : "/");
  rememberList();
}
