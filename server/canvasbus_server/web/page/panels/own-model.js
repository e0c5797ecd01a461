/** A visitor's own endpoint, model and key. They live in these fields alone, and are gone with the tab. */

import { html } from "../dom.js";

/** @import { Endpoint } from "../edit/gateway.js" */

export function ownModelFields() {
  const plain = { required: true, autocomplete: "off", spellcheck: "false" };
  const url = html("input", { ...plain, type: "url", placeholder: "https://" });
  const model = html("input", plain);
  const key = html("input", { ...plain, type: "password", required: false });
  const allowed = html("p", { class: "hint" });
  const risk =
    "Your key stays in this tab and is sent to this server with each prompt. The server does not store it, " +
    "but whoever runs the server could read it, so use a key with a spending limit. " +
    "The prompt and the items in reach go to the endpoint.";
  const element = html(
    "fieldset",
    { class: "own-model" },
    html("label", {}, "Endpoint", url),
    allowed,
    html("label", {}, "Model", model),
    html("label", {}, "API key", key),
    html("p", { class: "risk" }, risk),
  );
  return {
    element,
    /** @param {string[]} domains */
    allow(domains) {
      allowed.textContent = `OpenAI-compatible, on ${domains.join(", ")}`;
    },
    /** @returns {Endpoint} */
    read: () => ({ url: url.value.trim(), model: model.value.trim(), key: key.value.trim() || undefined }),
  };
}
