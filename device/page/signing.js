// Signing: the whole text once more, then exactly that revision.

import { json, user } from "./api.js";
import { ask, byId, element, fill, onClick } from "./dom.js";
import { comments, wholeText } from "./report.js";
import { patientDetails, patientName, personName } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * The form cannot be sent until it is ticked.
 * @param {string[]} warnings
 * @param {string} promise
 */
function acknowledgement(warnings, promise) {
  const tick = element("input", "");
  [tick.type, tick.required] = ["checkbox", true];
  const said = warnings.map((warning) => element("p", "", warning));
  return element("div", "banner warning", ...said, element("label", "", tick, promise));
}

/**
 * @param {string} title
 * @param {string} text
 */
const section = (title, text) => (text ? [element("h3", "", title), element("p", "prose", text)] : []);

/**
 * @param {Study} study
 * @param {Child[]} content
 */
async function isConfirmed(study, ...content) {
  const heading = [element("h2", "", patientName(study)), element("p", "quiet", ...patientDetails(study))];
  byId("to-sign").replaceChildren(element("div", "", ...heading, ...content));
  fill("confirm", `Sign as ${personName(user.full_name)}`, element("kbd", "", "Enter"));
  return (await ask("signing")) === "sign";
}

export class Signing {
  #isBusy = false;

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./typing.js").Typing} typing
   * @param {import("./findings.js").FindingList} findings
   */
  constructor(session, typing, findings) {
    this.session = session;
    this.typing = typing;
    this.findings = findings;
    onClick("sign", () => this.sign());
    onClick("sign-addendum", () => this.#alone(() => this.#signAddendum()));
    onClick("next-study", async () => {
      /** @type {Summary[]} */
      const open = await json("/api/studies?show=open&limit=2");
      const next = open.find((other) => other.study !== session.study.study);
      location.assign(next ? `/studies/${next.study}` : "/");
    });
    // Somebody who types on, thinking that they are in the text, must not press the button with a space.
    byId("signing").addEventListener("keydown", (event) => {
      if (event.key.length > 1 || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      byId("signing", HTMLDialogElement).close();
    });
    session.subscribe(() => {
      byId("sign").hidden = !session.isOpen;
      for (const id of ["sign-addendum", "next-study"]) byId(id).hidden = session.study.status !== "signed";
    });
  }

  /** @param {() => Promise<void>} work */
  async #alone(work) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    await work().finally(() => {
      this.#isBusy = false;
    });
  }

  sign() {
    if (this.session.isOpen) this.#alone(() => this.#signReport());
  }

  async #signReport() {
    const { session, typing, findings } = this;
    const { upheavals, failures } = session;
    const isSaved = await typing.save();
    if (upheavals !== session.upheavals || failures !== session.failures || !session.isOpen) return;
    if (!isSaved) return session.tell("Not signed: your text is not saved yet.");
    if (session.news)
      return session.showNewer(`Not signed. ${session.news} The new revision is now on screen: check it.`);
    const { study } = session;
    const text = wholeText(study);
    if (findings.undecided.length > 0) {
      findings.select(findings.undecided[0].id);
      return session.tell(`Not signed. Still undecided: ${findings.undecided.map(({ name }) => name).join(", ")}.`);
    }
    if (study.reason && !text.findings && !text.impression) {
      typing.focus();
      return session.tell("Not signed: this study was not analysed, so type its report first.");
    }
    const doubts = study.contradictions.map((contradiction) => contradiction.text);
    const content = [
      ...section("Findings", text.findings),
      ...section("Impression", text.impression),
      ...comments(study),
      doubts.length > 0 &&
        acknowledgement(["Your text seems to contradict a finding.", ...doubts], "Both are as I mean them"),
      study.conflict &&
        acknowledgement(["Another patient's images have this study's UID."], "These images are this patient's"),
    ];
    if (!(await isConfirmed(study, ...content))) return;
    const signature = {
      revision: study.revision,
      despite_conflict: study.conflict,
      despite_contradictions: doubts.length > 0,
    };
    if (await session.send("/signature", "POST", () => signature, "Not signed.")) byId("next-study").focus();
  }

  async #signAddendum() {
    const { session, typing } = this;
    const { study } = session;
    const text = typing.addendum.value.trim();
    if (!text) return typing.addendum.focus();
    const late = study.images.filter((image) => !image.in_report).length;
    const warning = `${late === 1 ? "An image" : `${late} images`} came after the report was signed. The model has not read ${late === 1 ? "it" : "them"}.`;
    if (
      !(await isConfirmed(
        study,
        ...section("Addendum", text),
        late > 0 && acknowledgement([warning], "I have looked at every image"),
      ))
    )
      return;
    const addendum = { revision: study.revision, images: study.images.map(({ id }) => id), text };
    if (await session.send("/addenda", "POST", () => addendum, "Not signed.")) {
      typing.addendum.value = "";
      typing.changed();
    }
  }
}
