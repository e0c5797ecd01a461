/** The agent panel: each job's progress, proposals to decide, and the way back. */

import { isOpen } from "canvasbus";
import { counted, html, icon, setChildren, textButton, whenChanged } from "../dom.js";
import { reverse } from "../edit/actions.js";
import { notifyError } from "./notices.js";
import { nameOf } from "./people.js";
import { botsOn, promptForm } from "./prompt.js";
import { Panel } from "./sidebar.js";

/** @import { Proposal } from "canvasbus" */
/** @import { Editor } from "../edit/editor.js" */
/** @import { Job, Jobs } from "../model/jobs.js" */

const WIDE = matchMedia("(min-width: 1000px)");
const VERBS = { create: "add", update: "change", delete: "delete" };

/** @type {(editor: Editor, jobs: Jobs) => Panel} */
export function agentPanel(editor, jobs) {
  const { doc } = editor;
  const prompt = promptForm(editor, jobs);
  const list = html("div", { class: "entries", "aria-live": "polite" });
  const panel = new Panel("agent", "Agent", prompt.element, list);

  /** @param {Proposal} proposal */
  function proposalCard({ id, label, author, commands }) {
    const counts = Object.entries(VERBS).flatMap(([type, verb]) => {
      const count = commands.filter((command) => command.type === type).length;
      return count ? [`${verb} ${counted(count, "item")}`] : [];
    });
    /** @param {"accept" | "reject"} verdict */
    const decide = (verdict) => () =>
      doc.desk[verdict](id).catch((error) => notifyError(`The proposal could not be ${verdict}ed`, error));
    return html(
      "article",
      { class: "job proposal" },
      html("h3", {}, label ?? "A proposal"),
      html("p", { class: "hint" }, `${nameOf(doc, author)} proposes to ${counts.join(", ")}.`),
      editor.canEdit &&
        html(
          "footer",
          {},
          textButton("Accept", decide("accept"), { class: "primary" }),
          textButton("Reject", decide("reject")),
        ),
    );
  }

  /** @param {Job} job */
  function jobCard(job) {
    const { id, status, detail, revision, requester } = job;
    const isReverted = job.revertedBy !== undefined;
    const mayStop = isOpen(job) && (requester === doc.me.user || doc.me.role === "admin");
    const isOthersRedo = job.redoneBy !== undefined && job.redoneBy !== doc.me.user;
    const mayRevert = revision !== undefined && !isReverted && !isOthersRedo && editor.canEdit;
    return html(
      "article",
      { class: "job", "data-status": isReverted ? "reverted" : status },
      html("h3", {}, job.prompt),
      html("p", { class: "hint" }, `${nameOf(doc, requester)} asked ${job.agentName}`),
      ...job.reasons.map((reason) => html("p", { class: "reason" }, html("strong", {}, "Planned again: "), reason)),
      status !== "replanning" && detail && html("p", {}, detail),
      html(
        "footer",
        {},
        html("span", { class: "state" }, isReverted ? "Reverted" : job.statusText),
        mayStop && textButton("Stop", () => prompt.cancel(id)),
        mayRevert && textButton("Revert", () => reverse(editor, "undo", revision)),
      ),
    );
  }

  const introduction = html(
    "div",
    { class: "empty" },
    icon("agent"),
    html("p", {}, "Select some cards and say what to do with them."),
    html(
      "p",
      {},
      "Keep working meanwhile. If you change what the agent is working on, it plans again, and one undo takes all its work back.",
    ),
  );
  editor.onFrame(
    whenChanged(
      () => [jobs.version, editor.canEdit],
      () => {
        const cards = [
          ...[...doc.desk.proposals.values()].map(proposalCard),
          ...[...jobs.all.values()].reverse().map(jobCard),
        ];
        setChildren(list, cards.length ? cards : [introduction]);
        panel.button.classList.toggle("is-busy", doc.desk.proposals.size > 0 || [...jobs.all.values()].some(isOpen));
      },
    ),
  );

  // It opens by itself for a proposal, and once if a bot is here and there is room.
  const offer = () => Panel.isAnyOpen || !editor.canEdit || panel.toggle(true);
  doc.on("proposal", (proposal) => isOpen(proposal) && offer());
  let hasGreeted = false;
  function greet() {
    if (hasGreeted || !(botsOn(doc).length || doc.desk.proposals.size)) return;
    hasGreeted = true;
    if (WIDE.matches) offer();
  }
  doc.on("presence", greet);
  greet();
  return panel;
}
