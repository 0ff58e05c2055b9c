// The list of suites, and one suite's tables, which lead to their jobs.

import { json, withRequest } from "./api.js";
import { h, show } from "./dom.js";
import { listPage } from "./jobs.js";
import { ending, findingsOf, reportButtons, requestOf, running } from "./outcome.js";
import { count, list, setTitle } from "./parts.js";
import { update } from "./update.js";

const doing = (suite) => (suite.status === "queued" ? "Waiting for a worker" : "Listing the tables");
const hint = "A suite compares every table of two schemas or folders. Start one with “diffgate suite --server”, or with POST /suites.";
const SUITES = { title: "Suites", noun: "suite", route: "suites", summary: (suite) => suite.summary, doing, hint };
const TONES = { pass: "pass", warn: "warn", fail: "fail", error: "fail" };
const SHOWN_TABLES = 200;

export const suitesPage = (visit) => listPage(visit, SUITES);

export function suitePage(visit) {
  const [route, page] = [`suites/${visit.name}`, h("div", {})];
  show(visit.main, page);
  return visit.poll(page, async (signal) => {
    const suite = await withRequest(route, { signal });
    setTitle(suite.verdict ?? suite.status);
    if (!suite.finished_at) {
      const state = await running(visit, route, suite, suite.summary ?? doing(suite));
      update(page, state, await worstTables(route, suite, signal), requestOf(suite));
      return 1000;
    }
    if (suite.verdict) show(page, await findings(route, suite, signal), requestOf(suite));
    else show(page, ending(suite, "suite"), await worstTables(route, suite, signal), requestOf(suite, { open: true }));
  });
}

async function findings(route, suite, signal) {
  const report = await findingsOf(route, signal);
  for (const table of report.querySelectorAll("[data-job]")) {
    const title = table.querySelector(".name");
    show(title, h("a", { href: `#/diffs/${table.dataset.job}` }, title.textContent));
  }
  report.querySelector(".verdict").after(h("p", { class: "tools" }, reportButtons(route, suite.id, signal)));
  return report;
}

// For a suite that has no report.
async function worstTables(route, suite, signal) {
  if (!suite.summary) return null;
  const { items, next_cursor } = await json(`${route}/tables?page_size=${SHOWN_TABLES}`, { signal });
  const row = ({ name, state, summary, job_id }) =>
    h(
      "tr",
      { "data-key": name },
      h("td", {}, h("span", { class: `badge ${TONES[state] ?? ""}` }, state.replaceAll("_", " "))),
      h("td", { class: "wide" }, job_id ? h("a", { class: "subject", href: `#/diffs/${job_id}` }, name) : name, h("p", { class: "outcome" }, summary)),
    );
  const all = Object.values(suite.counts).reduce((sum, tables) => sum + tables);
  const note = next_cursor && `The worst ${SHOWN_TABLES} of ${count(all)} tables`;
  return [h("p", { class: "tools" }, note), list(["State", "Table"], items.map(row), "No tables.")];
}
