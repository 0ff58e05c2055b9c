// The form that asks for a key.

import { key } from "./api.js";
import { h } from "./dom.js";

export function keyForm(useKey) {
  const token = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    useKey(token.value.trim());
  };
  return h(
    "form",
    { class: "stacked narrow", onsubmit },
    h("h1", {}, key.get() ? "The server has no such key. Give another." : "This server needs a key."),
    h("label", {}, "Token", token),
    h("p", {}, h("button", { type: "submit", class: "primary" }, "Use this key")),
  );
}
