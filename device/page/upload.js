// Files and folders that are dropped on the worklist, or chosen there.

import { json } from "./api.js";
import { ask, byId, element, fill, onClick } from "./dom.js";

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

/**
 * By content, as the node decides it.
 * @param {File} file
 */
async function isPicture(file) {
  const head = String.fromCharCode(...new Uint8Array(await file.slice(0, 132).arrayBuffer()));
  return !head.endsWith("DICM") && (head.startsWith("\x89PNG") || head.startsWith("\xff\xd8\xff"));
}

const newBatch = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Each file with its query.
 * @param {File[]} pictures
 * @returns {Promise<[File, string][]>}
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
  const together = String(new URLSearchParams({ batch: newBatch(), name: name.value, id: id.value }));
  return choice ? pictures.map((file) => [file, choice === "one" ? together : `batch=${newBatch()}`]) : [];
}

/** @param {File[]} files */
async function upload(files) {
  if (files.length > MAX_FILES)
    return fill("uploads", element("li", "danger", `Drop up to ${MAX_FILES} files at a time.`));
  const kinds = await Promise.all(files.map(isPicture));
  const sent = await named(files.filter((_, at) => kinds[at]));
  for (const file of files.filter((_, at) => !kinds[at])) sent.push([file, ""]);
  const studies = new Set();
  const problems = [];
  for (const [at, [file, query]] of sent.entries()) {
    fill("uploads", element("li", "quiet", `Sending file ${at + 1} of ${sent.length}…`));
    try {
      const { study, kept } = await json(`/api/images?${query}`, { method: "POST", body: file });
      if (kept) studies.add(`#${study}`);
      else problems.push(`${file.name}: ${study ? `study #${study} has another image with its UID` : "not an image"}`);
    } catch (error) {
      problems.push(`${file.name}: ${error instanceof Error && error.message}`);
    }
  }
  fill(
    "uploads",
    studies.size > 0 && element("li", "good", `Stored as ${[...studies].join(", ")}.`),
    ...problems.map((problem) => element("li", "danger", `Not stored: ${problem}.`)),
  );
}

/** @param {() => void} whenDone */
export function takeFiles(whenDone) {
  const chooser = byId("files", HTMLInputElement);
  let turn = Promise.resolve();
  const take = (/** @type {Promise<File[]> | File[]} */ files) => {
    const unread = () => fill("uploads", element("li", "danger", "The browser could not read the files."));
    turn = turn.then(async () => upload(await files)).then(whenDone, unread);
  };
  onClick("choose", () => chooser.click());
  chooser.addEventListener("change", () => {
    take([...(chooser.files ?? [])]);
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
    if (event.dataTransfer) take(filesIn(event.dataTransfer));
  });
}
