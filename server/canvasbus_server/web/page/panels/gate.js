/** Joining the board, and what is shown when that is refused. */

import { connect, DisconnectedError, ForbiddenError, NotFoundError, UnauthenticatedError } from "canvasbus";
import { html, setChildren, textButton } from "../dom.js";

/** @import { Access } from "../access.js" */
/** @import { Child } from "../dom.js" */

// Another tab's token usually arrives sooner than this.
const PATIENCE_MS = 400;
const RETRY_MS = 3000;

const dialog = html("dialog", { class: "gate", "aria-labelledby": "gate-title" });

/** @type {(title: string, text: string, ...rest: Child[]) => void} */
function show(title, text, ...rest) {
  setChildren(dialog, [html("h2", { id: "gate-title" }, title), html("p", {}, text), ...rest]);
  document.body.append(dialog);
  if (!dialog.open) dialog.showModal();
}

/** @param {Error} error */
const sentence = ({ message }) => `${message[0].toUpperCase()}${message.slice(1)}.`;

/** @type {(access: Access, title: string, text: string) => Promise<void>} */
async function askForLink(access, title, text) {
  const field = html("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    access.offer(field.value);
  };
  const form = html(
    "form",
    { onsubmit },
    html("label", {}, "Link or token", field),
    html("button", { class: "primary" }, "Open the board"),
  );
  const timer = setTimeout(() => show(title, text, form), PATIENCE_MS);
  await access.replacement();
  clearTimeout(timer);
  dialog.close();
}

/**
 * Keeps trying until the board is open.
 * @param {Access} access
 */
export async function join(access) {
  const id = decodeURIComponent(location.pathname.slice(location.pathname.lastIndexOf("/") + 1));
  /** @param {{ expired: boolean }} need */
  async function token({ expired }) {
    const text = "Paste a new one to go on. Edits that are not saved yet are kept while this tab stays open.";
    if (expired) await askForLink(access, "Your link has expired", text);
    return access.token;
  }
  for (;;) {
    try {
      const doc = await connect(new URL("..", location.href), id, { token, create: true, timeout: Infinity });
      dialog.close();
      access.share();
      return doc;
    } catch (caught) {
      const error = /** @type {Error} */ (caught);
      if (error instanceof UnauthenticatedError && !access.token) {
        await askForLink(access, "This board needs a link", "Open the link that you were given, or paste it here.");
      } else if (error instanceof UnauthenticatedError || error instanceof ForbiddenError) {
        await askForLink(access, "This link does not open the board", sentence(error));
      } else if (error instanceof DisconnectedError || error instanceof NotFoundError) {
        show("The board cannot be opened yet", `${sentence(error)} This page will keep trying.`);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      } else {
        show("The board cannot be opened", sentence(error));
        throw error;
      }
    }
  }
}

/** @param {Error} error */
export function showClosed(error) {
  show(
    "The board was closed",
    sentence(error),
    textButton("Reload", () => location.reload(), { class: "primary" }),
  );
}
