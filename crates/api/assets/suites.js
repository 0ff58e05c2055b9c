// The list of suites, and one suite's tables, which lead to their jobs.

import { call, json, poll } from "./api.js";
import { badge, count, h, list, show } from "./dom.js";
import { ending, findingsOf, reportButtons, request } from "./job.js";
import { listPage } from "./jobs.js";

const doing = (suite) => (suite.status === "queued" ? "Waiting for a worker" : "Listing the tables");
const SUITES = { noun: "suite", route: "suites", address: "#/suites", summary: (suite) => suite.summary, doing };
const TONES = { pass: "pass", warn: "warn", fail: "fail", error: "fail" };
const SHOWN_TABLES = 200;

export const suitesPage = (page) => listPage(page, SUITES);

export async function suitePage({ main, signal, name }) {
  const route = `suites/${name}`;
  const [state, tables] = [h("h1", {}), h("div", {})];
  const cancel = h("button", { onclick: () => call(`${route}/cancel`, { method: "POST" }) }, "Cancel");
  let suite, shown;
  await poll(signal, async () => {
    suite = await json(route, { signal });
    if (suite.finished_at) return false;
    if (shown === (shown = JSON.stringify(suite))) return true;
    show(tables, await worstTables(route, suite, signal));
    show(state, badge(suite), " ", suite.summary ?? doing(suite));
    if (!state.isConnected) show(main, h("section", { class: "verdict" }, state), h("p", { class: "tools" }, cancel), tables, request(suite));
    return true;
  });
  document.title = `${suite.verdict ?? suite.status} · diffgate`;
  if (!suite.verdict) return show(main, ending(suite, "suite"), await worstTables(route, suite, signal), request(suite, ""));

  const findings = await findingsOf(route, signal);
  for (const table of findings.querySelectorAll("[data-job]")) {
    const title = table.querySelector(".name");
    show(title, h("a", { href: `#/diffs/${table.dataset.job}` }, title.textContent));
  }
  show(main, findings, h("p", { class: "tools" }, reportButtons(route, suite.id)), request(suite));
}

// For a suite that has no report.
async function worstTables(route, suite, signal) {
  if (!suite.summary) return null;
  const { items, next_cursor } = await json(`${route}/tables?page_size=${SHOWN_TABLES}`, { signal });
  const row = ({ name, state, summary, job_id }) =>
    h(
      "tr",
      {},
      h("td", {}, h("span", { class: `badge ${TONES[state] ?? ""}` }, state.replaceAll("_", " "))),
      h("td", {}, job_id ? h("a", { href: `#/diffs/${job_id}` }, name) : name),
      h("td", { class: "wide" }, summary),
    );
  const all = Object.values(suite.counts).reduce((sum, tables) => sum + tables);
  const note = next_cursor && `The worst ${SHOWN_TABLES} of ${count(all)} tables`;
  return [h("p", { class: "tools" }, note), list(["State", "Table", "Summary"], items.map(row), "No tables.")];
}
