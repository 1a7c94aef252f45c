// Files and folders that are dropped on the worklist, or chosen there. They are sent from this page, so it stays
// open until they are all there.

import { isLeaving, json, UNSAVED } from "../api.js";
import { ask, button, byId, element, fill, onClick } from "../dom.js";
import { counted } from "../words.js";

/** Holds how many files are still to send, so that a page that was closed all the same can say so. */
const REMAINING = `${UNSAVED} files`;
const MAX_FILES = 1000;

/**
 * @param {FileSystemEntry} entry
 * @param {File[]} files
 */
async function gather(entry, files) {
  if (entry.name.startsWith(".") || files.length > MAX_FILES) return;
  if (entry.isFile) {
    files.push(
      await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject)),
    );
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return;
    for (const inner of some) await gather(inner, files);
  }
}

/** @param {DataTransfer} dropped */
async function filesIn(dropped) {
  const folders = [...dropped.items].map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
  const files = [...dropped.files].filter((file) => folders.every((folder) => folder?.name !== file.name));
  for (const folder of folders) if (folder) await gather(folder, files);
  return files;
}

/** PNG, JPEG, TIFF in its four forms, and BMP. */
const PICTURE_STARTS = ["\x89PNG", "\xff\xd8\xff", "II*\0", "II+\0", "MM\0*", "MM\0+", "BM"];

/**
 * By content, as the node decides it.
 * @param {File} file
 */
async function isPicture(file) {
  const head = String.fromCharCode(...new Uint8Array(await file.slice(0, 132).arrayBuffer()));
  return (
    !head.endsWith("DICM") && (PICTURE_STARTS.some((start) => head.startsWith(start)) || head.startsWith("WEBP", 8))
  );
}

/** @param {Blob} content */
async function digest(content) {
  return new Uint32Array(await crypto.subtle.digest("SHA-256", await content.arrayBuffer())).join("-");
}

/**
 * The same pictures always make the same study, so that dropping them again changes nothing.
 * @param {File[]} pictures
 */
async function batchOf(pictures) {
  const digests = [];
  for (const picture of pictures) digests.push(await digest(picture).catch(() => picture.name));
  return digest(new Blob(digests.sort()));
}

/**
 * Each file with its query, or null if the reader cancels.
 * @param {File[]} pictures
 * @returns {Promise<[File, string][] | null>}
 */
async function named(pictures) {
  if (pictures.length === 0) return [];
  const [name, id] = [byId("whose-name", HTMLInputElement), byId("whose-id", HTMLInputElement)];
  name.form?.reset();
  fill(
    "picture-names",
    pictures
      .slice(0, 12)
      .map((file) => file.name)
      .join(", "),
    pictures.length > 12 && ", …",
  );
  byId("each").hidden = pictures.length === 1;
  const choice = await ask("whose");
  if (!choice) return null;
  const together = String(new URLSearchParams({ batch: await batchOf(pictures), name: name.value, id: id.value }));
  /** @type {[File, string][]} */
  const queries = [];
  for (const file of pictures) queries.push([file, choice === "one" ? together : `batch=${await batchOf([file])}`]);
  return queries;
}

/**
 * Each stays until it is closed.
 * @param {string} tone
 * @param {string} words
 */
function report(tone, words) {
  byId("uploads").hidden = false;
  byId("upload-results").append(element("li", tone, words));
}

export class Uploads {
  #remaining = 0;
  #turn = Promise.resolve();

  /** @param {() => void} whenStored */
  constructor(whenStored) {
    this.whenStored = whenStored;
    const lost = Number(sessionStorage.getItem(REMAINING));
    if (lost)
      report(
        "danger",
        `An upload was cut short with ${counted(lost, "file")} to go. Drop them all again: none is stored twice.`,
      );
    this.#count(0);
    const chooser = byId("files", HTMLInputElement);
    onClick("choose", () => chooser.click());
    chooser.addEventListener("change", () => {
      this.#take([...(chooser.files ?? [])]);
      chooser.value = "";
    });
    addEventListener("dragover", (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", event.dataTransfer?.types.includes("Files"));
    });
    addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
    addEventListener("drop", (event) => {
      event.preventDefault();
      document.body.classList.remove("dropping");
      if (event.dataTransfer) this.#take(filesIn(event.dataTransfer));
    });
    addEventListener("beforeunload", (event) => this.#remaining > 0 && !isLeaving && event.preventDefault());
    addEventListener("click", (event) => {
      const link = event.target instanceof Element && event.target.closest("a");
      if (link && this.#remaining > 0) {
        event.preventDefault();
        open(link.href, "_blank", "noopener");
      }
    });
  }

  /** @param {number} more */
  #count(more) {
    this.#remaining += more;
    if (this.#remaining > 0) sessionStorage.setItem(REMAINING, String(this.#remaining));
    else sessionStorage.removeItem(REMAINING);
    const close = () => {
      byId("upload-results").replaceChildren();
      byId("uploads").hidden = true;
    };
    const sending = `${counted(this.#remaining, "file")} to send. Until then, studies open in a new tab.`;
    fill("upload-state", this.#remaining > 0 ? sending : button("Close", close));
    byId("uploads").hidden = this.#remaining === 0 && byId("upload-results").childElementCount === 0;
  }

  /** @param {Promise<File[]> | File[]} dropped */
  async #take(dropped) {
    const unread = () => report("danger", "Not stored: the browser could not read the files.");
    const files = (await Promise.resolve(dropped).catch(unread)) ?? [];
    if (files.length > MAX_FILES) return report("danger", `Not stored: drop up to ${MAX_FILES} files at a time.`);
    this.#count(files.length);
    this.#turn = this.#turn.then(() => this.#send(files));
  }

  /** @param {File[]} files */
  async #send(files) {
    const kinds = await Promise.all(files.map((file) => isPicture(file).catch(() => false)));
    // A DICOM file says whose it is, so it does not wait for an answer about a thumbnail beside it.
    await this.#store(files.filter((_, at) => !kinds[at]).map((file) => [file, ""]));
    const pictures = files.filter((_, at) => kinds[at]);
    const sent = isLeaving ? [] : await named(pictures);
    if (sent) return this.#store(sent);
    report("quiet", `Left out: ${counted(pictures.length, "picture")}.`);
    this.#count(-pictures.length);
  }

  /** @param {[File, string][]} sent Each with its query. */
  async #store(sent) {
    const studies = new Set();
    for (const [file, query] of sent) {
      try {
        /** @type {Uploaded} */
        const { study, kept } = await json(`/api/images?${query}`, { method: "POST", body: file, large: true });
        if (kept) studies.add(study ? `#${study}` : "a report to compare with");
        else throw new Error(study ? `study #${study} has another image with its UID` : "it is not an image");
      } catch (error) {
        if (isLeaving) return;
        report("danger", `Not stored: ${file.name}: ${error instanceof Error && error.message}.`);
      }
      this.#count(-1);
    }
    if (studies.size === 0) return;
    report("good", `Stored as ${[...studies].join(", ")}.`);
    this.whenStored();
  }
}
