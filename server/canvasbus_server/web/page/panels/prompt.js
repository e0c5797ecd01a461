/** The form that gives work to an agent: a bot on the board, the server's model, or the visitor's own. */

import { newId } from "canvasbus";
import { counted, html, setChildren, setText, whenChanged } from "../dom.js";
import { reverse } from "../edit/actions.js";
import { planThroughGateway } from "../edit/gateway.js";
import { notifyError } from "./notices.js";
import { ownModelFields } from "./own-model.js";

/** @import { LiveDocument, Task } from "canvasbus" */
/** @import { Editor } from "../edit/editor.js" */
/** @import { Request } from "../edit/gateway.js" */
/** @import { Jobs } from "../model/jobs.js" */

const [SERVER_MODEL, OWN_MODEL] = ["server-model", "own-model"];

/** @param {LiveDocument} doc */
export const botsOn = (doc) =>
  [...doc.peers.values()].filter(({ role, state }) => role === "agent" && state.acceptsTasks);

/** @type {(editor: Editor, jobs: Jobs) => { element: HTMLElement, cancel: (id: string) => unknown }} */
export function promptForm(editor, jobs) {
  const { doc } = editor;
  /** @type {Map<string, AbortController>} The jobs that this tab runs itself. */
  const running = new Map();
  let gateway = { enabled: false, visitorEndpoints: false, visitorDomains: [] };
  const ownModel = ownModelFields();
  const planner = html("select", { "aria-label": "Planner", onchange: () => editor.invalidate() });
  const field = html("textarea", { "aria-label": "Prompt", placeholder: "Tidy these cards", rows: 2, onkeydown });
  const hint = html("p", { class: "hint" });
  const otherScope = html("button", { type: "button", class: "inline", onclick: switchScope });
  const send = html("button", { class: "primary" }, "Ask");
  const element = html(
    "form",
    { class: "prompt", onsubmit },
    planner,
    ownModel.element,
    field,
    html("footer", {}, html("div", {}, hint, otherScope), send),
  );

  const chosenNodes = () => (editor.isSelectionIncidental ? [] : editor.selectedNodes);

  function switchScope() {
    editor.set({ isSelectionIncidental: !editor.isSelectionIncidental });
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    // Undo in the emptied prompt means the agent's work, not the words that were just sent.
    if (!field.value && event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return void reverse(editor, event.shiftKey ? "redo" : "undo");
    }
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    send.click();
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const prompt = field.value.trim();
    if (!prompt) {
      // The example is offered as real text, to send or to type over.
      field.value = field.placeholder;
      field.focus();
      return field.select();
    }
    const ids = chosenNodes().map(({ id }) => id);
    const [selectedIds, region] = ids.length ? [ids] : [undefined, editor.camera.view];
    const agent = planner.value;
    field.value = "";
    if (agent === SERVER_MODEL || agent === OWN_MODEL) {
      return runHere({ prompt, selectedIds, region, endpoint: agent === OWN_MODEL ? ownModel.read() : undefined });
    }
    try {
      await doc.flush();
      await doc.desk.assign(prompt, { selected: selectedIds, region, agent });
    } catch (error) {
      field.value ||= prompt;
      notifyError("The agent could not be asked", error);
    }
  }

  /** @param {Request} request */
  async function runHere(request) {
    const [id, controller] = [newId(), new AbortController()];
    for (const earlier of running.values()) earlier.abort();
    running.set(id, controller);
    /** @type {Task} */
    const task = { id, agent: "", requester: doc.me.user, prompt: request.prompt, status: "queued" };
    await planThroughGateway(editor, request, (progress) => jobs.record({ ...task, ...progress }), controller.signal);
    running.delete(id);
  }

  const listPlanners = whenChanged(
    () => [gateway, ...botsOn(doc).map(({ id }) => id)],
    () => {
      const chosen = planner.selectedIndex > 0 ? planner.value : undefined;
      /** @type {(value: string, name: string) => HTMLElement} */
      const option = (value, name) => html("option", { value, selected: value === chosen }, name);
      setChildren(planner, [
        ...botsOn(doc).map(({ id, name }) => option(id, name)),
        gateway.enabled && option(SERVER_MODEL, "The server's model"),
        gateway.visitorEndpoints && option(OWN_MODEL, "My own model"),
      ]);
      ownModel.allow(gateway.visitorDomains);
    },
  );

  function obstacle() {
    if (!editor.isWriter) return "Only editors can ask an agent.";
    if (editor.preview) return "Go back to the live board to ask.";
    if (doc.status !== "live") return "Agents can be asked when you are back online.";
    return planner.length ? undefined : "No agent is on this board. Run “canvasbus agent” to add one.";
  }

  editor.onFrame(() => {
    listPlanners();
    const { length } = chosenNodes();
    otherScope.toggleAttribute("hidden", !editor.selected.length || obstacle() !== undefined);
    setText(otherScope, length ? "Use the whole view" : "Use the selection");
    planner.toggleAttribute("hidden", planner.length < 2);
    for (const name of ["hidden", "disabled"]) ownModel.element.toggleAttribute(name, planner.value !== OWN_MODEL);
    field.toggleAttribute("disabled", !editor.isWriter);
    send.toggleAttribute("disabled", obstacle() !== undefined);
    setText(
      hint,
      obstacle() ?? (length ? `Works on ${counted(length, "selected item")}` : "Works on everything in view"),
    );
  });

  async function findGateway() {
    if (doc.status !== "live") return;
    // Without an answer the bots are still on offer, and it is asked again after the next reconnect.
    gateway = await doc.http.call("GET", "/api/canvas-agent").catch(() => gateway);
    editor.invalidate();
  }
  doc.on("status", findGateway);
  void findGateway();

  /** @param {string} id */
  const cancel = (id) =>
    running.has(id)
      ? running.get(id)?.abort()
      : doc.desk.cancel(id).catch((error) => notifyError("Could not stop it", error));
  return { element, cancel };
}
