// What to do next with a join: look up one key, or download a repair.

import { download, json } from "./api.js";
import { h, show } from "./dom.js";
import { KINDS, table } from "./rows.js";

const STATES = {
  ...KINDS,
  unchanged_or_absent: "That row is unchanged, or on neither side.",
  not_stored: "That row is not among the stored ones. Only a job with \"limit\": 0 can tell.",
};

export function nextSteps(route, result, signal) {
  const columns = result.keys?.columns ?? [];
  if (!columns.length || result.outcome !== "different") return null;
  const found = h("div", { id: "found", "aria-live": "polite" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const { state, item } = await json(`${route}/rows/find?${new URLSearchParams(new FormData(event.target))}`, { signal });
    show(found, h("p", {}, STATES[state] ?? state), item && table([item]));
  };
  const inputs = columns.map((name) => h("input", { name: "key", placeholder: name, "aria-label": name }));
  const repair = (target) => {
    const onclick = () => download(`${route}/export?kind=repair&target=${target}`, `repair-of-${target}.parquet`);
    return h("button", { type: "button", onclick }, `Repair of ${target.toUpperCase()}`);
  };
  const saves = [h("small", { class: "push" }, "Download"), repair("a"), repair("b")];
  const form = h("form", { class: "tools", onsubmit }, inputs, h("button", { type: "submit" }, "Find"), saves);
  return h("section", { id: "fix" }, h("h2", {}, "One row, or a repair"), form, found);
}
