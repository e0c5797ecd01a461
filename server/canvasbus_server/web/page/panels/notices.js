/** Short messages over the board. Errors stay until they are dismissed. */

import { html, iconButton, textButton } from "../dom.js";

/** @typedef {[label: string, run: () => unknown]} Action */

const SHOWN_MS = 4500;
const MAX_SHOWN = 3;

export const notices = html("div", { class: "notices", "aria-live": "polite" });

/** @type {(text: string, options?: { isError?: boolean, action?: Action }) => void} */
export function notify(text, { isError = false, action } = {}) {
  const act = () => {
    notice.remove();
    action?.[1]();
  };
  /** @type {HTMLElement} */
  const notice = html(
    "div",
    { class: isError ? "notice error" : "notice", role: isError && "alert" },
    html("p", {}, text),
    action && textButton(action[0], act),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  for (const other of [...notices.children]) if (other.textContent === notice.textContent) other.remove();
  notices.append(notice);
  if (notices.children.length > MAX_SHOWN)
    (notices.querySelector(":scope > :not(.error)") ?? notices.children[0]).remove();
  if (!isError) setTimeout(() => notice.remove(), SHOWN_MS);
}

/** @type {(what: string, error: any, action?: Action) => void} */
export function notifyError(what, error, action) {
  const isOfCommands = error.path?.startsWith("commands");
  const reason =
    isOfCommands && /does not exist$/.test(error.reason) ? "someone has deleted an item in it" : error.reason;
  notify(`${what}: ${isOfCommands ? reason : error.message}.`, { isError: true, action });
}
