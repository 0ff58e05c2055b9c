// Pages of a job's stored rows.

import { download, json, query } from "./api.js";
import { cell, changed } from "./cells.js";
import { count, h, select, show } from "./dom.js";

export const KINDS = { changed: "Changed", only_in_a: "Removed", only_in_b: "Added" };
const FORMATS = { parquet: "Parquet", csv: "CSV", jsonl: "JSON Lines" };

export function rowBrowser(route, result, signal) {
  const kinds = Object.keys(KINDS).filter((kind) => result[`${kind}_count`]);
  const element = h("section", { id: "rows" });
  let wanted;

  // `trail` has the cursor of each page so far, and the rows before it.
  async function open(kind, column = "", trail = [[null, 0]]) {
    const [cursor, before] = trail.at(-1);
    const address = (wanted = `${route}/rows?${query({ kind, column, cursor, page_size: 50 })}`);
    const page = await json(address, { signal });
    if (address !== wanted) return;
    const after = before + page.items.length;
    const turn = (text, isPossible, to) => h("button", { disabled: !isPossible, onclick: () => open(kind, column, to) }, text);
    const stored = page.truncated ? `the first ${count(page.stored_count)} of ${count(page.total_count)}` : count(page.total_count);
    const paging = h(
      "p",
      { class: "tools" },
      turn("Previous", trail.length > 1, trail.slice(0, -1)),
      turn("Next", page.next_cursor, [...trail, [page.next_cursor, after]]),
      h("span", { role: "status" }, `Rows ${count(before + 1)} to ${count(after)} of ${stored}`),
    );
    const none = h("p", { class: "nothing" }, "The job stored none of these rows.");
    show(element, h("h2", {}, "Rows"), tools(kind, column, page), page.items.length ? [table(page.items), paging] : none);
  }

  function tools(kind, column, { truncated, stored_count, total_count }) {
    const tab = (it) =>
      h("button", { "aria-pressed": String(it === kind), onclick: () => open(it) }, `${KINDS[it]} ${count(result[`${it}_count`])}`);
    const columns = result.columns.filter((it) => it.changed_count).map((it) => [it.name, `${it.name} (${count(it.changed_count)})`]);
    const filter = select("column", [["", "In any column"], ...columns], column, (event) => open(kind, event.target.value));
    const name = truncated ? `${kind}-first-${stored_count}-of-${total_count}` : kind;
    const saving = ([format, text]) =>
      h("button", { onclick: () => download(`${route}/export?${query({ kind, column, format })}`, `${name}.${format}`) }, text);
    const extent = truncated ? ` the first ${count(stored_count)} of ${count(total_count)}` : "";
    const saves = [h("small", { class: "push" }, `Download${extent}`), Object.entries(FORMATS).map(saving)];
    return h("div", { class: "tools" }, kinds.map(tab), kind === "changed" && filter, saves);
  }

  if (kinds.length) open(kinds[0]);
  else if (result.changed_count === 0) show(element, h("p", { class: "nothing" }, "No row is added, removed or changed."));
  return { element, filterBy: (column) => open("changed", column).then(() => element.scrollIntoView()) };
}

// The keys come first, and then what changed, which in a wide table would lie off the screen.
export function table(items) {
  const [{ key, a, b }] = items;
  const all = Object.keys({ ...a, ...b });
  const hasChanged = new Set(items.flatMap((item) => item.changed_columns ?? []));
  const names = [...new Set([...Object.keys(key ?? {}), ...all.filter((name) => hasChanged.has(name)), ...all])];
  const of = (side, name) => (side && Object.hasOwn(side, name) ? side[name] : undefined);
  const content = (item, name) => {
    const [old, now] = [of(item.a, name), of(item.b, name)];
    return item.changed_columns?.includes(name) ? changed(old, now) : cell(old === undefined ? now : old);
  };
  const hasExcuses = items.some((item) => item.excused);
  const row = (item) => {
    const [number, excuse] = [h("td", { class: "number" }, item.row_a ?? item.row_b), h("td", { class: "excused" }, item.excused)];
    return h("tr", {}, number, hasExcuses && excuse, names.map((name) => h("td", {}, content(item, name))));
  };
  const own = [h("th", { class: "number" }, "row"), hasExcuses && h("th", {}, "excused")];
  const head = h("tr", {}, own, names.map((name) => h("th", {}, cell(name))));
  return h("div", { class: "scroll" }, h("table", { class: "rows" }, h("thead", {}, head), h("tbody", {}, items.map(row))));
}
