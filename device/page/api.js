// Calls to the node, and the login that they go under.

import { byId, fill, onClick } from "./dom.js";
import { personName } from "./words.js";

const POLL_MILLISECONDS = 1000;

export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

let csrf = "";
/** Set when the page leaves by itself, so that nothing holds it on screen. */
export let isLeaving = false;

function toLogin() {
  isLeaving = true;
  document.body.hidden = true;
  location.replace(location.pathname === "/" ? "/login" : `/login?next=${location.pathname}`);
}

/**
 * @param {string} path
 * @param {{method?: string, body?: object, background?: boolean}} [options]
 */
export async function call(path, { method = "GET", body, background } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = new Headers({ "x-csrf-token": csrf });
  if (isJson) headers.set("content-type", "application/json");
  if (background) headers.set("x-background", "1");
  const request = { method, headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, request).catch(() => null);
  byId("offline").hidden = response !== null;
  if (!response) throw new Failure("offline", "the node does not answer");
  if (response.ok) return response;
  const { code, error } = await response.json().catch(() => ({ code: "fault", error: response.statusText }));
  if (code === "login") toLogin();
  if (code === "csrf") {
    // Another tab has logged in anew.
    isLeaving = true;
    location.reload();
  }
  throw new Failure(code, error);
}

/**
 * @param {string} path
 * @param {Parameters<typeof call>[1]} [options]
 */
export const json = async (path, options) => (await call(path, options)).json();

/** @param {() => Promise<unknown>} refresh */
export async function poll(refresh) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    // The offline banner says so, and the next round tries again.
    await refresh().catch(() => {});
  }
}

/** @type {User} */
export const user = await json("/api/login");
csrf = user.csrf;
fill("user", personName(user.full_name));
onClick("log-out", async () => {
  if (sessionStorage.length > 0 && !confirm("Some text that you typed is not saved or signed. Log out and lose it?"))
    return;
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
