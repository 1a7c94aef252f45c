// Signing: the whole text once more, then exactly that revision, and on to the next study.

import { json, sleep, user } from "../api.js";
import { ask, byId, element, fill, input, onClick } from "../dom.js";
import { filterOf, leave, listAddress } from "../trail.js";
import {
  capitalised,
  counted,
  imageName,
  isRaised,
  limitInWords,
  patientDetails,
  patientName,
  personName,
} from "../words.js";
import { criticalFields } from "./critical.js";
import { ratioOf } from "./geometry.js";
import { isSide } from "./occurrences.js";
import { comments, wholeText } from "./report.js";

/** @typedef {import("../dom.js").Child} Child */

const RETRY_MILLISECONDS = 1500;
const AS_MEANT = "My text and the findings are both as I mean them";

/**
 * The form cannot be sent until it is ticked.
 * @param {string[]} warnings
 * @param {string} promise
 */
function acknowledgement(warnings, promise) {
  if (warnings.length === 0) return null;
  const tick = input({ type: "checkbox", required: true });
  const said = warnings.map((warning) => element("p", "", warning));
  return element("div", "banner warning", ...said, element("label", "", tick, promise));
}

/**
 * @param {string} title
 * @param {string} text
 */
const section = (title, text) => (text ? [element("h3", "", title), element("p", "prose", text)] : []);

/**
 * Gives "next" or "stay" for a signature, and nothing otherwise.
 * @param {Study} study
 * @param {Child[]} content
 */
function confirmation(study, ...content) {
  const heading = [element("h2", "", patientName(study)), element("p", "quiet", ...patientDetails(study))];
  const signer = element("p", "quiet", `You sign as ${personName(user.full_name)}.`);
  byId("to-sign").replaceChildren(element("div", "", ...heading, ...content, signer));
  const choice = ask("signing");
  const wanted = [...byId("to-sign").querySelectorAll("input")].find(
    (box) => box.checkVisibility() && box.id !== "critical",
  );
  (wanted ?? byId("confirm")).focus();
  return choice;
}

export class Signing {
  #isBusy = false;

  /**
   * @param {object} page
   * @param {import("./session.js").Session} page.session
   * @param {import("./outbox.js").Outbox} page.outbox
   * @param {import("./findings.js").Findings} page.findings
   * @param {import("./typing.js").Typing} page.typing
   * @param {import("./search.js").Search} page.search
   * @param {import("./placing.js").Placing} page.placing
   * @param {import("./addendum.js").Addendum} page.addendum
   * @param {import("./prior.js").PriorStudy} page.prior
   * @param {import("../viewer/viewer.js").Viewer} page.viewer
   */
  constructor(page) {
    this.page = page;
    const { session } = page;
    onClick("sign", () => this.sign());
    onClick("next-study", () => this.openNext());
    session.subscribe(() => {
      const isSigned = session.study.status === "signed";
      byId("sign").hidden = !(session.isOpen || session.isAmendable);
      byId("sign").classList.toggle("primary", !isSigned);
      byId("next-study").classList.toggle("primary", !session.isOpen);
      fill("sign-label", isSigned ? "Addendum…" : "Sign…");
    });
  }

  async sign() {
    const { session, findings, search } = this.page;
    if (this.#isBusy || byId("sign").hidden) return;
    if (search.text) {
      search.focus();
      return session.tell(
        `Not signed: “${search.text}” is typed, but not in the report. Choose what it means, or clear it with Esc.`,
      );
    }
    this.#isBusy = true;
    findings.awaitsPlace = false;
    session.tell("");
    await (session.isOpen ? this.#signReport() : this.#signAddendum()).finally(() => {
      this.#isBusy = false;
    });
  }

  /** The first of the reader's list that nobody else has open. */
  async openNext(hasSigned = false) {
    const { session } = this.page;
    try {
      /** @type {NextStudy} */
      const { study } = await json(`${session.path}/next?${filterOf(listAddress())}`, { method: "POST" });
      leave(study ? `/studies/${study}` : listAddress().href, hasSigned ? session.study : undefined);
    } catch (error) {
      session.tell(`The next study did not open: ${error instanceof Error && error.message}.`);
    }
  }

  /** Why the images on screen are not enough to sign on. */
  get #missingImage() {
    const { panes } = this.page.viewer;
    if (panes.some(({ canvas, failure }) => !canvas.isLoaded && !failure?.isFinal))
      return "an image is not on screen at full size yet";
    return panes.some(({ canvas }) => canvas.isLoaded) ? "" : "none of its images can be shown";
  }

  /** Why the report cannot be signed as it is. It also goes to what has to be mended. */
  #obstacle() {
    const { session, outbox, findings, typing } = this.page;
    const { study } = session;
    const [text, { questions }] = [wholeText(study), findings];
    if (!outbox.isEmpty) return "a change of yours is not applied";
    if (study.revising) return "an image is being analysed";
    if (!study.orientation && findings.isEditable && study.images.some((image) => image.looks_mirrored))
      return "say first whether the image is mirrored";
    if (questions.length > 0) {
      findings.select(questions[0].id);
      return `still to answer: ${questions.map(({ name }) => name).join(", ")}`;
    }
    if (study.reason && !text.findings && !text.impression) {
      typing.focus();
      return "this study was not analysed, so type its report first";
    }
    if (!study.has_patient) return "this study has no patient. Give it one first";
    return this.#missingImage;
  }

  /** What the signer has to tick, whether they sign a report or an addendum. */
  #doubts() {
    const { session, viewer } = this.page;
    const unshown = viewer.panes.filter(({ canvas }) => !canvas.isLoaded);
    const names = unshown.map(({ image }) => capitalised(imageName(session.study.images, image.id)));
    return [
      acknowledgement([...session.news], "I have checked the report since"),
      acknowledgement(
        names.map((name) => `${name} cannot be shown.`),
        "I report without it",
      ),
    ];
  }

  async #signReport() {
    const { session, outbox, findings, typing, placing } = this.page;
    await placing.settled;
    await outbox.flush();
    const isSaved = await typing.save();
    if (!session.isOpen) return;
    const obstacle = this.#obstacle() || (isSaved ? "" : "your text is not saved yet");
    if (obstacle) return session.tell(`Not signed: ${obstacle}.`);
    const { study } = session;
    const text = wholeText(study);
    const contradictions = study.contradictions.map((contradiction) => contradiction.text);
    const limits = study.rest_normal ? study.quality.filter((it) => it.hides_anatomy).map(limitInWords) : [];
    const sideless = findings.all.filter(
      ({ sided, kind, occurrences }) =>
        sided &&
        !kind.incidental &&
        occurrences.some((one) => isRaised(one.state) && !one.sentence && !one.modifiers.some(isSide)),
    );
    const isPartial = findings.isEditable && !study.rest_normal;
    const [critical, prior] = [criticalFields(study.critical), this.page.prior.compared];
    const choice = await confirmation(
      study,
      prior && element("p", "quiet", `Comparison: ${prior.date ?? "an undated study"}.`),
      ...section("Findings", text.findings),
      ...section("Impression", text.impression),
      study.ratio?.dropped === false && element("p", "quiet", `Cardiothoracic ratio: ${ratioOf(study.ratio.lines)}.`),
      ...comments(study),
      !text.impression &&
        element("p", "warning", "The report has no impression. Beside your own text, none is drafted."),
      sideless.length > 0 &&
        element("p", "warning", `No side is given for: ${sideless.map(({ name }) => name).join(", ")}.`),
      isPartial && element("p", "warning", "You have not said that the rest is normal."),
      ...this.#doubts(),
      acknowledgement(limits, "The rest is normal as far as the image shows"),
      acknowledgement(contradictions, AS_MEANT),
      acknowledgement(
        study.conflict ? ["Another patient's images have this study's UID."] : [],
        "These images are this patient's",
      ),
      critical.element,
    );
    const signature = {
      revision: study.revision,
      despite_conflict: study.conflict,
      despite_contradictions: contradictions.length > 0,
      critical: critical.value(),
      compared_with: prior?.study,
    };
    if (choice && (await this.#send("/signature", signature)) && choice === "next") await this.openNext(true);
  }

  async #signAddendum() {
    const { session, typing, addendum, placing } = this.page;
    await placing.settled;
    const [{ study }, { content }] = [session, addendum];
    if (addendum.isEmpty && !study.uncommunicated) return typing.addendum.focus();
    const late = study.images.filter((image) => !image.in_report).length;
    if (late > 0 && this.#missingImage) return session.tell(`Not signed: ${this.#missingImage}.`);
    const preview = await addendum.preview(content).catch((failure) => session.tell(`Not signed: ${failure.message}.`));
    if (!preview) return;
    const warning = `${capitalised(counted(late, "image"))} came after the report was signed, and the model has read none.`;
    const [text, critical] = [wholeText(preview), criticalFields(preview.critical)];
    const corrected = [
      ...section("Corrected findings", text.findings),
      ...section("Corrected impression", text.impression),
    ];
    const choice = await confirmation(
      study,
      // What it says of a critical result is still to be filled in below.
      ...section("Addendum", preview.addendum?.text.replace(preview.communication ?? "", "").trim() ?? ""),
      ...(preview.addendum?.corrected?.length ? corrected : []),
      ...this.#doubts(),
      acknowledgement(late > 0 ? [warning] : [], "I have looked at every image"),
      acknowledgement(addendum.isEmpty ? [] : preview.contradictions.map(({ text }) => text), AS_MEANT),
      critical.element,
    );
    const signed = { ...content, critical: critical.value() };
    if (!choice || !(await this.#send("/addenda", signed))) return;
    addendum.clear();
    if (choice === "next") await this.openNext(true);
  }

  /**
   * Without an answer, the report may have gone out or not. It is sent again until the node says which: a
   * signature names its revision, so it cannot count twice.
   * @param {string} path
   * @param {{revision: number}} body
   */
  async #send(path, body) {
    const { session } = this.page;
    const isSigned = () =>
      session.study.signatures.some(({ revision, by }) => revision === body.revision + 1 && by === user.full_name);
    for (let wasUnanswered = false; ; wasUnanswered = true) {
      const failure = await session.send(path, "POST", () => body);
      if (!failure || ((wasUnanswered || failure.isUnanswered) && isSigned())) break;
      const isUnknown = wasUnanswered && failure.isConflict && session.study.revision === body.revision;
      if (!failure.isUnanswered && !isUnknown) {
        const cause = failure.isConflict ? "the study has changed. Check it, and sign again" : failure.message;
        session.tell(`Not signed: ${cause}.`);
        return false;
      }
      session.tell("The node has not answered, so your signature may or may not have arrived. Asking again…");
      await sleep(RETRY_MILLISECONDS);
    }
    session.news.clear();
    session.tell("");
    return true;
  }
}
