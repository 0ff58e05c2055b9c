// A dialog that picks a file, a folder, a sheet or a table from those that the key may read.

import { query } from "./address.js";
import { json } from "./api.js";
import { h, show } from "./dom.js";
import { clearProblem, showProblem } from "./problems.js";

export const HAS_TABLES = /\.(xls[xmb]?|ods|sqlite3?|db)$/i;

// `choose` is given a `path`, a `table`, or both.
export function browse({ kind, name, stores, upload }, signal, choose) {
  const [tools, choices] = [h("div", {}), h("div", { class: "choices" })];
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the names" });
  const close = h("button", { type: "button", class: "push", onclick: () => dialog.close() }, "Close");
  const title = kind === "path" ? "Files" : `Tables of ${name}`;
  const dialog = h("dialog", { "aria-label": title }, h("div", { class: "tools" }, h("h2", {}, title), filter, close), tools, choices);
  let listing = new AbortController();

  const pick = (choice) => {
    choose(choice);
    dialog.close();
  };
  const tableEntry = ({ table }) => [table, () => pick({ table })];
  const button = (words, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, words);

  // Each of `entries` is a name with what a click on it does.
  function offer(entries, isCut) {
    filter.value = "";
    filter.oninput = () => {
      const fitting = entries.filter(([words]) => words.toLowerCase().includes(filter.value.toLowerCase()));
      const note = isCut ? "There are more, whose names can be typed in the form." : !fitting.length && "Nothing here.";
      show(choices, fitting.map(([words, onclick]) => button(words, onclick)), note && h("p", { class: "nothing" }, note));
    };
    filter.oninput();
    if (!dialog.contains(document.activeElement)) filter.focus();
  }

  async function list(place, entryOf) {
    listing.abort();
    listing = new AbortController();
    clearProblem(choices);
    filter.oninput = null;
    show(choices, h("p", { class: "nothing" }, "Listing…"));
    try {
      const { items, truncated } = await json(`dashboard/choices?${query(place)}`, { signal: listing.signal });
      offer(items.map(entryOf), truncated);
    } catch (error) {
      if (error.name !== "AbortError") showProblem(show(choices), error);
    }
  }

  function openStores() {
    const roots = stores.filter((it) => it.kind !== "catalog");
    const root = (store) => store.url ?? "";
    if (roots.length === 1) return openPath(root(roots[0]));
    listing.abort();
    show(tools);
    offer(roots.map((it) => [it.url ? `${it.name}: ${it.url}` : it.name, () => openPath(root(it), openStores)]));
  }

  function openPath(path, goUp) {
    const whole = path && button(path.endsWith("/") ? "Use this folder" : "Use this file", () => pick({ path }), { class: "push" });
    show(tools, h("p", { class: "tools" }, goUp && button("Up", goUp), h("code", {}, path || "The server's root"), whole));
    list({ path }, (item) => {
      if (item.table !== undefined) return [item.table, () => pick({ path, table: item.table })];
      const opens = item.path.endsWith("/") || HAS_TABLES.test(item.path);
      const words = item.path.startsWith(path) ? item.path.slice(path.length) : item.path;
      return [words, () => (opens ? openPath(item.path, () => openPath(path, goUp)) : pick({ path: item.path }))];
    });
  }

  function openSchema() {
    const words = kind === "catalog" ? "Namespace" : "Schema";
    const schema = h("input", { "aria-label": words, placeholder: kind === "catalog" ? words : "The default schema" });
    const onsubmit = (event) => {
      event?.preventDefault();
      list({ [kind]: name, schema: schema.value.trim() }, tableEntry);
    };
    show(tools, h("form", { class: "tools", onsubmit }, schema, h("button", { type: "submit" }, "List its tables")));
    if (kind === "catalog") schema.focus();
    else onsubmit();
  }

  dialog.onclose = () => {
    listing.abort();
    dialog.remove();
  };
  signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  if (kind === "path") openStores();
  else if (kind === "upload") list({ upload }, tableEntry);
  else openSchema();
}
