// Calls to the node, and the login that they go under.

import { element, fill, onClick } from "./dom.js";
import { capitalised, personName } from "./words.js";

const POLL_MILLISECONDS = 1000;
/** After this long without an answer, the page says so. */
const SLOW_MILLISECONDS = 5000;
const TIMEOUT_MILLISECONDS = 30_000;
const SILENCE = "the node does not answer";
/** Starts each key of the tab's storage that holds work which the node does not have yet. */
export const UNSAVED = "unsaved";

export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  /** Whether the node may have done what was asked all the same. */
  get isUnanswered() {
    return this.code === "offline";
  }

  /** Whether the study is no longer as the call took it to be. */
  get isConflict() {
    return ["stale", "signed", "revising"].includes(this.code);
  }

  /** Whether the same call would be refused again. */
  get isFinal() {
    return ["invalid", "unknown", "signed", "forbidden"].includes(this.code);
  }
}

let csrf = "";
/** When the login ends unless it is used, as the node last said. */
let loginEnds = Infinity;
/** Set when the page leaves by itself, so that nothing holds it on screen. */
export let isLeaving = false;

function toLogin() {
  if (isLeaving) return;
  isLeaving = true;
  // The login form may never come, so the patients go first.
  for (const part of document.body.children) if (part instanceof HTMLElement) part.hidden = true;
  document.body.append(element("p", "empty", "Your login has ended."));
  location.replace(location.pathname === "/" ? "/login" : `/login?next=${location.pathname}`);
}

/** @param {Response} response */
async function failureOf(response) {
  const { code, error } = await response.json().catch(() => ({
    code: response.status < 500 ? "invalid" : "offline",
    error: `the node answers with error ${response.status}`,
  }));
  if (code === "login") toLogin();
  if (code === "csrf") {
    // Another tab has logged in anew.
    isLeaving = true;
    location.reload();
  }
  return new Failure(code, error);
}

/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {object} [body] A file, or else sent as JSON.
 * @property {boolean} [background] It does not count as use of the login.
 * @property {boolean} [large] It may take any time.
 * @property {boolean} [keepalive] It outlasts the page.
 */

/** @returns {never} */
function unanswered() {
  throw new Failure("offline", SILENCE);
}

/**
 * @param {string} path
 * @param {Options} [options]
 */
export async function call(path, { method = "GET", body, background, large, keepalive } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = new Headers({ "x-csrf-token": csrf });
  if (isJson) headers.set("content-type", "application/json");
  if (background) headers.set("x-background", "1");
  const signal = large ? null : AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  const request = { method, headers, signal, keepalive, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, request).catch(unanswered);
  const left = response.headers.get("x-login-milliseconds");
  if (left) loginEnds = Date.now() + Number(left);
  if (response.ok) return response;
  throw await failureOf(response);
}

/**
 * @param {string} path
 * @param {Options} [options]
 */
export const json = async (path, options) => (await call(path, options)).json().catch(unanswered);

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Keeps a page up to date, and says when it is not or when the node has a fault.
 * @param {() => Promise<unknown>} refresh
 */
export async function poll(refresh) {
  let isInTouch = true;
  const show = (/** @type {string[]} */ faults) =>
    fill("health", ...faults.map((fault) => element("p", "banner danger", `${capitalised(fault)}.`)));
  const lose = (/** @type {string} */ cause) => {
    isInTouch = false;
    show([`${cause}. What you see may be out of date`]);
  };
  setInterval(() => !isInTouch && Date.now() > loginEnds && toLogin(), POLL_MILLISECONDS);
  for (;;) {
    const slow = setTimeout(lose, SLOW_MILLISECONDS, SILENCE);
    try {
      /** @type {[Health, unknown]} */
      const [health] = await Promise.all([json("/api/health", { background: true }), refresh()]);
      isInTouch = true;
      show(health.faults);
    } catch (error) {
      if (!(error instanceof Failure)) reportError(error);
      const { code, message } = /** @type {Failure} */ (error);
      lose(code === "fault" ? `the node has a fault: ${message}` : message);
    }
    clearTimeout(slow);
    await sleep(POLL_MILLISECONDS);
  }
}

/** @type {User} */
export const user = await json("/api/login").catch((error) => {
  fill("health", element("p", "banner danger", `${capitalised(error.message)}. Reload this page.`));
  throw error;
});
csrf = user.csrf;
fill("user", personName(user.full_name));
onClick("log-out", async () => {
  const hasUnsaved = Object.keys(sessionStorage).some((key) => key.startsWith(UNSAVED));
  if (hasUnsaved && !confirm("Some of your work has not reached the node. Log out and lose it?")) return;
  try {
    await call("/api/login", { method: "DELETE" });
  } catch {
    return isLeaving || alert("You are still logged in: the node does not answer. Try again, or close the browser.");
  }
  sessionStorage.clear();
  toLogin();
});
// The back button must not bring patients back without a login.
addEventListener("pageshow", (event) => event.persisted && location.reload());
