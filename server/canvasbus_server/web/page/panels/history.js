/** Who did what, newest first. Any step, or a named version, can be previewed and restored. */

import { docPath } from "canvasbus";
import { counted, html, setChildren, textButton, whenChanged } from "../dom.js";
import { reverse } from "../edit/actions.js";
import { notifyError } from "./notices.js";
import { avatar, nameOf } from "./people.js";
import { Panel } from "./sidebar.js";

/** @import { Commit } from "canvasbus" */
/** @import { Child } from "../dom.js" */
/** @import { Editor } from "../edit/editor.js" */
/** @typedef {Omit<Commit, "commands"> & { commandCount: number }} Step */
/** @typedef {{ name: string, author: string, time: number }} Version */

const PAGE = 50;
const REPAINT_MS = 300;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} time */
const when = (time) => (new Date(time).toDateString() === new Date().toDateString() ? CLOCK : CALENDAR).format(time);

/** @param {Editor} editor */
export function historyPanel(editor) {
  const { doc } = editor;
  /** @type {Step[]} Newest first. */
  let steps = [];
  /** @type {Version[]} */
  let versions = [];
  let [oldest, shownCount, visits] = [1, PAGE, 0];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let repaint;
  const name = html("input", { "aria-label": "Version name", placeholder: "Name this version", required: true });
  const form = html(
    "form",
    { class: "naming", onsubmit: saveVersion },
    name,
    html("button", { class: "outlined" }, "Save"),
  );
  const list = html("div", { class: "entries" });
  const panel = new Panel("history", "History", form, list);
  /** @param {string} rest */
  const get = (rest) => doc.http.call("GET", docPath(doc.id, rest));

  /** @param {Step[]} more */
  function merge(more) {
    const byRevision = new Map([...steps, ...more].map((step) => [step.revision, step]));
    steps = [...byRevision.values()].sort((a, b) => b.revision - a.revision).slice(0, shownCount);
  }

  /** @param {number} [before] */
  async function load(before) {
    [steps, shownCount] = before ? [steps, shownCount + PAGE] : [[], PAGE];
    try {
      const query = `order=newest&commands=false&limit=${PAGE}${before ? `&before=${before}` : ""}`;
      const [feed, named] = await Promise.all([get(`/commits?${query}`), get("/versions")]);
      [oldest, versions] = [feed.oldest, named.versions];
      merge(feed.commits);
      paint();
    } catch (error) {
      notifyError("History could not be loaded", error);
    }
  }

  /** @param {Event} event */
  async function saveVersion(event) {
    event.preventDefault();
    try {
      await doc.flush();
      await doc.http.call("POST", docPath(doc.id, "/versions"), { name: name.value.trim() });
      name.value = "";
      await load();
    } catch (error) {
      notifyError("The version was not saved", error);
    }
  }

  /** @type {(title: string, path: string, restore: object) => Promise<void>} */
  async function preview(title, path, restore) {
    const visit = ++visits;
    try {
      const { nodes } = await get(path);
      if (visit === visits && panel.isOpen) editor.showPast({ title, restore }, nodes);
    } catch (error) {
      notifyError(`Could not show ${title}`, error);
    }
  }

  /** @type {(entry: { title: string, path: string, restore: object }, face: HTMLElement, heading: string, byline: string, extra?: Child) => HTMLElement} */
  function row({ title, path, restore }, face, heading, byline, extra) {
    const attributes = {
      "aria-label": `${heading}, ${byline}, ${title}`,
      "aria-current": editor.preview?.title === title && "true",
      onclick: () => preview(title, path, restore),
    };
    const words = html("span", {}, html("strong", {}, heading), html("small", {}, byline));
    return html("div", { class: "step" }, html("button", attributes, face, words), extra);
  }

  /** @param {Step} step */
  function stepRow({ revision, author, time, label, agent, requestedBy, undoes, commandCount }) {
    const who = nameOf(doc, author) + (requestedBy && requestedBy !== author ? ` for ${nameOf(doc, requestedBy)}` : "");
    const heading = label ?? (undoes === undefined ? counted(commandCount, "change") : `Undo revision ${undoes}`);
    const mayRevert = agent && editor.canEdit && !steps.some((later) => later.undoes === revision);
    return row(
      { title: `revision ${revision}`, path: `?revision=${revision}`, restore: { revision } },
      avatar(nameOf(doc, author), author, agent),
      heading,
      `${who} · ${when(time)} · #${revision}`,
      mayRevert && textButton("Revert", () => reverse(editor, "undo", revision)),
    );
  }

  /** @param {Version} version */
  const versionRow = ({ name, author, time }) =>
    row(
      { title: `version “${name}”`, path: `/versions/${encodeURIComponent(name)}`, restore: { version: name } },
      avatar("★", author),
      name,
      `${nameOf(doc, author)} · ${when(time)}`,
    );

  function paint() {
    repaint = undefined;
    const last = steps.at(-1)?.revision ?? 0;
    form.hidden = !editor.canEdit;
    setChildren(list, [
      ...(versions.length ? [html("h3", {}, "Versions"), ...versions.map(versionRow), html("h3", {}, "Edits")] : []),
      ...steps.map(stepRow),
      last > oldest && textButton("Show earlier edits", () => load(last)),
      last <= oldest && oldest > 1 && html("p", { class: "hint" }, "Earlier edits are no longer kept."),
      !steps.length && oldest === 1 && html("div", { class: "empty" }, "Nothing has happened here yet."),
    ]);
  }

  panel.onToggle = () => (panel.isOpen ? void load() : editor.preview && editor.showPast(undefined));
  doc.on("reload", () => panel.isOpen && load());
  doc.on("commit", ({ commands, ...commit }) => {
    if (!panel.isOpen) return;
    merge([{ ...commit, commandCount: commands.length }]);
    repaint ??= setTimeout(paint, REPAINT_MS);
  });
  editor.onFrame(whenChanged(() => [editor.preview, editor.canEdit], paint));
  return panel;
}
