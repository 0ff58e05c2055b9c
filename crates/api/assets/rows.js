// Pages of a job's stored rows, and their downloads. The server renders the cells, as it does in a report.

import { change, query } from "./address.js";
import { download, json } from "./api.js";
import { fromServer, h, show } from "./dom.js";
import { pager } from "./pager.js";
import { count, select } from "./parts.js";
import { actionButton } from "./problems.js";
import { update } from "./update.js";

export const KINDS = { changed: "Changed", only_in_a: "Removed", only_in_b: "Added" };
const FORMATS = { parquet: "Parquet", csv: "CSV", jsonl: "JSON Lines" };

export function rowBrowser(visit, region, route, { result, request }, reruns) {
  const kinds = Object.keys(KINDS).filter((kind) => result[`${kind}_count`]);
  const nothing = (words) => h("p", { class: "nothing" }, words);
  if (!kinds.length) return show(region, result.changed_count === 0 && nothing("No row is added, removed or changed."));
  if (request.store_rows === false) return show(region, nothing("The job was asked to store no rows."));

  let shown;
  return visit.follow(region, ["kind", "column", "cursor"], async (parameters, signal) => {
    const kind = kinds.find((it) => it === parameters.get("kind")) ?? kinds[0];
    const wanted = { kind, column: kind === "changed" && parameters.get("column") };
    const search = query({ ...wanted, cursor: parameters.get("cursor"), page_size: 50 });
    const page = await json(`dashboard/${route}/rows?${search}`, { signal });
    const extent = page.truncated ? `the first ${count(page.stored_count)} of ${count(page.total_count)}` : count(page.total_count);
    const stored = page.truncated ? `the ${count(page.stored_count)} stored` : extent;
    const status = page.rows > 0 && `Rows ${count(page.rows_before + 1)} to ${count(page.rows_before + page.rows)} of ${stored}`;
    const hasAny = page.stored_count > 0;
    const note = hasAny ? `The job stored only ${extent}, so the pages and the downloads lack the rest.` : "The job stored none of these rows.";
    update(
      region,
      h("h2", {}, "Rows"),
      h("div", { class: "tools" }, filters(result, kinds, wanted), hasAny && downloads(route, wanted, page, extent, visit.signal)),
      page.truncated && h("p", { class: "tools note", "data-key": "cut" }, note, reruns.storeAll(wanted)),
      page.rows ? rowTable(page.html, search) : !page.truncated && nothing("There are no such rows."),
      pager(region, page.next_cursor, status),
    );
    // Another page of the same rows stays at the same columns.
    region.querySelector(".scroll")?.scrollTo(shown === JSON.stringify(wanted) ? { top: 0 } : { top: 0, left: 0 });
    shown = JSON.stringify(wanted);
    pinKeys(region);
  });
}

function filters(result, kinds, { kind, column }) {
  const tab = (it) => {
    const onclick = () => change({ kind: it, column: null, cursor: null });
    return h("button", { type: "button", "aria-pressed": String(it === kind), onclick }, `${KINDS[it]} ${count(result[`${it}_count`])}`);
  };
  const columns = result.columns.filter((it) => it.changed_count).map((it) => [it.name, `${it.name} (${count(it.changed_count)})`]);
  const onchange = (event) => change({ kind, column: event.target.value, cursor: null });
  const filter = select({ name: "column", "aria-label": "Changed in column", onchange }, [["", "In any column"], ...columns], column || "");
  return [kinds.map(tab), kind === "changed" && filter];
}

function downloads(route, wanted, { truncated, stored_count, total_count }, extent, signal) {
  const name = truncated ? `${wanted.kind}-first-${stored_count}-of-${total_count}` : wanted.kind;
  const saving = ([format, words]) =>
    actionButton(words, () => download(`${route}/export?${query({ ...wanted, format })}`, `${name}.${format}`, signal));
  return h("span", { class: "group push" }, h("small", {}, `Download ${extent}`), Object.entries(FORMATS).map(saving));
}

// A table with another `identity` is replaced whole, so that no cell stays open from the page before.
export function rowTable(html, identity) {
  const table = fromServer(html, "table");
  table.dataset.key = identity;
  return h("div", { class: "scroll", "data-key": "table", tabindex: 0, role: "group", "aria-label": "Rows" }, table);
}

// The style sheet pins the first key column. The others need its width, and are pinned while half the view stays free.
export function pinKeys(region) {
  let left = 0;
  for (const head of region.querySelectorAll("th.key")) {
    const { width } = head.getBoundingClientRect();
    if (left + width > region.clientWidth / 2) return;
    for (const row of head.closest("table").rows) row.cells[head.cellIndex].style.left = `${left}px`;
    left += width;
  }
}
