// One job: its progress, its error, or what it found.

import { change } from "./address.js";
import { download, withRequest } from "./api.js";
import { h, show } from "./dom.js";
import { keySearch } from "./find.js";
import { ending, facts, findingsOf, reportButtons, requestOf, running } from "./outcome.js";
import { progress, setTitle } from "./parts.js";
import { actionButton } from "./problems.js";
import { Reruns } from "./reruns.js";
import { rowBrowser } from "./rows.js";
import { update } from "./update.js";

export function jobPage(visit) {
  const [route, page] = [`diffs/${visit.name}`, h("div", {})];
  show(visit.main, page);
  return visit.poll(page, async (signal) => {
    const job = await withRequest(route, { signal });
    setTitle(job.verdict ?? job.status);
    if (!job.finished_at) {
      update(page, await running(visit, route, job, progress(job.progress)), requestOf(job));
      return 1000;
    }
    const reruns = new Reruns(visit, job);
    if (job.result) return showResult(visit, page, route, job, reruns);
    const tools = h("p", { class: "tools" }, reruns.wholeRows(), reruns.edit(), relatives(job));
    show(page, ending(job, "job"), tools, facts(job), requestOf(job, { open: true }));
  });
}

async function showResult(visit, page, route, job, reruns) {
  const findings = await findingsOf(route, visit.signal);
  const [found, rows] = [h("section", { id: "find" }), h("section", { id: "rows" })];
  const saves = h("span", { class: "group push" }, reportButtons(route, job.id, visit.signal));
  findings.querySelector(".verdict").after(h("p", { class: "tools" }, reruns.edit(), relatives(job), saves));
  reruns.offerIn(findings);
  for (const line of findings.querySelectorAll("[data-column]")) leadToRows(line, rows);

  const hasKey = job.result.keys?.columns.length > 0 && job.result.outcome === "different";
  show(page, findings, hasKey && found, rows, hasKey && repairs(route, visit.signal), requestOf(job));
  await Promise.all([rowBrowser(visit, rows, route, job, reruns), hasKey && keySearch(visit, found, route, job.result.keys.columns)]);
}

function leadToRows(line, rows) {
  const onclick = () => {
    change({ kind: "changed", column: line.dataset.column, cursor: null });
    rows.scrollIntoView();
  };
  const name = line.querySelector("th");
  show(name, h("button", { type: "button", class: "link", title: "Show the rows in which it changed" }, [...name.childNodes]));
  line.onclick = (event) => event.target.closest(".tools, .problem") || onclick();
}

function relatives({ track, labels }) {
  // A suite labels the jobs of its tables.
  const suite = /^[0-9a-f-]{36}$/.test(labels.suite) && h("a", { href: `#/suites/${labels.suite}` }, "All tables of its suite");
  return [track && h("a", { href: `#/tracks/${track}` }, `All runs of ${track}`), suite];
}

function repairs(route, signal) {
  const repair = (target) =>
    actionButton(`Repair of ${target.toUpperCase()}`, () =>
      download(`${route}/export?kind=repair&target=${target}`, `repair-of-${target}.parquet`, signal),
    );
  const words = h("small", {}, "The rows to insert, update and delete so that this side equals the other.");
  return h("section", { id: "repair" }, h("h2", {}, "Repair"), h("p", { class: "tools" }, repair("a"), repair("b"), words));
}
