// The study page: its parts, and the keys that work them.

import { call, isLeaving, poll } from "../api.js";
import { ask, banner, byId, onClick } from "../dom.js";
import { listAddress, showLastSigned } from "../trail.js";
import { Viewer, ZOOM_STEP } from "../viewer/viewer.js";
import { capitalised } from "../words.js";
import { Addendum } from "./addendum.js";
import { Details } from "./details.js";
import { Findings } from "./findings.js";
import { Geometry } from "./geometry.js";
import { showHeading } from "./heading.js";
import { listenForKeys } from "./keys.js";
import { FindingList } from "./list.js";
import { Outbox } from "./outbox.js";
import { Placing } from "./placing.js";
import { CHANGES, PriorStudy } from "./prior.js";
import { Report } from "./report.js";
import { Search } from "./search.js";
import { Session } from "./session.js";
import { Signing } from "./signing.js";
import { Typing } from "./typing.js";

/** @param {Session} session */
function open(session) {
  const outbox = new Outbox(session);
  const findings = new Findings(session, outbox);
  const list = new FindingList(session, findings);
  const viewer = new Viewer(session);
  const placing = new Placing(session, findings, viewer);
  const geometry = new Geometry(session, outbox, viewer);
  const typing = new Typing(session);
  const search = new Search(session, findings, typing, placing);
  const addendum = new Addendum(session, outbox, findings, typing);
  const prior = new PriorStudy(session, findings, viewer);
  const signing = new Signing({ session, outbox, findings, typing, search, placing, addendum, prior, viewer });
  new Details(session, findings);
  new Report(session, findings, typing);
  showHeading(session);
  session.subscribe(() => viewer.follow(findings.selected));

  const forget = () => {
    findings.awaitsPlace = false;
    placing.clear();
    session.tell("");
  };
  /** @type {import("./keys.js").Command[]} */
  const commands = [
    { keys: ["F2", "Alt+N"], does: "The rest is normal", act: () => findings.setRestNormal() },
    { keys: ["F4", "Alt+S", "Ctrl+Enter"], does: "Show the report to sign", act: () => signing.sign() },
    { keys: ["F8", "Alt+P"], does: "The selected finding is present", act: () => findings.setState("present") },
    { keys: ["F9", "Alt+A"], does: "It is absent; go to the next question", act: () => findings.setState("absent") },
    { keys: ["Alt+U"], does: "It is uncertain", act: () => findings.setState("uncertain") },
    { keys: ["Alt+M"], does: "Back to the model's proposal", act: () => findings.backToProposal() },
    { keys: ["↑"], does: "Select the finding above", act: () => list.move(-1), repeats: true },
    { keys: ["↓"], does: "Select the finding below", act: () => list.move(1), repeats: true },
    ...CHANGES.map((change, at) => ({
      keys: [`Alt+${at + 1}`],
      does: `The prior's next finding is ${change}`,
      act: () => prior.answer(change),
    })),
    { keys: ["Alt+T"], does: "Write your own text", act: () => typing.focus() },
    { keys: ["Escape"], does: "Leave a box, or forget a click on the image", act: forget },
    { keys: ["Alt+Y"], does: "An image that looks mirrored is mirrored", act: () => geometry.settle("mirrored") },
    { keys: ["Alt+O"], does: "It is true as it is", act: () => geometry.settle("as_shown") },
    { keys: ["Alt+C"], does: "The cardiothoracic ratio's lines", act: () => geometry.toggleLines() },
    { keys: ["Alt+L"], does: "Ruler", act: () => viewer.use("ruler") },
    { keys: ["Alt+H"], does: "The selected finding's heat map", act: () => viewer.toggle("heat") },
    { keys: ["Alt+I"], does: "Invert", act: () => viewer.toggle("invert") },
    { keys: ["Alt+V"], does: "Next view", act: () => viewer.nextView() },
    { keys: ["Alt+R"], does: "Rotate", act: () => viewer.active?.rotate() },
    { keys: ["Alt+X"], does: "Flip", act: () => viewer.active?.flip() },
    { keys: ["Alt+=", "Alt++"], does: "Zoom in", act: () => viewer.active?.zoom(ZOOM_STEP), repeats: true },
    { keys: ["Alt+-"], does: "Zoom out", act: () => viewer.active?.zoom(1 / ZOOM_STEP), repeats: true },
    { keys: ["Alt+0"], does: "Reset the images", act: () => viewer.reset() },
  ];
  listenForKeys(commands, () => (findings.isEditable ? search : typing).focus());
  onClick("show-keys", () => ask("keys"));
  addEventListener("beforeunload", (event) => {
    if (!isLeaving && (!outbox.isEmpty || typing.hasUnsaved)) event.preventDefault();
  });
  addEventListener("pagehide", () => {
    call(`${session.path}/reader`, { method: "DELETE", background: true, keepalive: true }).catch(() => {});
  });
  poll(() => session.refresh());
}

byId("worklist", HTMLAnchorElement).href = listAddress().href;
showLastSigned();
await Session.open(`/api${location.pathname}`).then(open, (error) => {
  document.querySelector("main")?.replaceWith(banner("danger", `${capitalised(error.message)}.`));
});
