// The search for one row by its key.

import { change, query } from "./address.js";
import { json } from "./api.js";
import { h } from "./dom.js";
import { KINDS, pinKeys, rowTable } from "./rows.js";
import { update } from "./update.js";

const STATES = {
  ...KINDS,
  unchanged_or_absent: "That row is unchanged, or on neither side.",
  not_stored: "That row is not among the stored ones. Only a job that stores all rows can tell.",
};

export function keySearch(visit, region, route, columns) {
  const onsubmit = (event) => {
    event.preventDefault();
    change({ key: new FormData(event.target).getAll("key") });
  };
  const inputs = columns.map((name) => h("input", { name: "key", placeholder: name, "aria-label": name }));
  const found = h("div", { id: "found", "aria-live": "polite" });
  region.append(h("h2", {}, "Search by key"), h("form", { class: "tools", onsubmit }, inputs, h("button", { type: "submit" }, "Find")), found);

  return visit.follow(found, ["key"], async (parameters, signal) => {
    const key = parameters.getAll("key");
    inputs.forEach((input, nth) => (input.value = key[nth] ?? ""));
    update(found);
    if (!key.length) return;
    const { state, html } = await json(`dashboard/${route}/find?${query({ key })}`, { signal });
    update(found, h("p", {}, STATES[state] ?? state), html && rowTable(html, key));
    pinKeys(found);
    if (region.contains(document.activeElement)) found.scrollIntoView({ block: "nearest" });
  });
}
