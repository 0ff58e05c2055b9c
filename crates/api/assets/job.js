// One job: its progress, its error, or what it found.

import { call, download, json, poll } from "./api.js";
import { badge, h, progress, show, time } from "./dom.js";
import { nextSteps } from "./fix.js";
import { rowBrowser } from "./rows.js";

export async function jobPage({ main, signal, name }) {
  const route = `diffs/${name}`;
  const state = h("h1", {});
  const cancel = h("button", { onclick: () => call(`${route}/cancel`, { method: "POST" }) }, "Cancel");
  let job;
  await poll(signal, async () => {
    job = await json(route, { signal });
    if (job.finished_at) return false;
    show(state, badge(job), " ", progress(job.progress));
    if (!state.isConnected) show(main, h("section", { class: "verdict" }, state), h("p", { class: "tools" }, cancel), request(job));
    return true;
  });
  document.title = `${job.verdict ?? job.status} · diffgate`;
  if (!job.result) return show(main, ending(job), facts(job), request(job, ""));

  const findings = await findingsOf(route, signal);
  const rows = rowBrowser(route, job.result, signal);
  for (const bar of findings.querySelectorAll("[data-column]")) bar.onclick = () => rows.filterBy(bar.dataset.column);
  const track = job.track && h("a", { href: `#/tracks/${job.track}` }, `All runs of ${job.track}`);
  // A suite labels the jobs of its tables.
  const suite = /^[0-9a-f-]{36}$/.test(job.labels.suite) && h("a", { href: `#/suites/${job.labels.suite}` }, "All tables of its suite");
  const tools = h("p", { class: "tools" }, reportButtons(route, job.id), track, suite);
  show(main, findings, rows.element, nextSteps(route, job.result, signal), tools, request(job));
}

// The server has escaped its report, and a parsed document runs nothing. Its own style is not needed here.
export async function findingsOf(route, signal) {
  const report = (await (await call(`${route}/report`, { signal })).text()).replace(/<head>.*?<\/head>/s, "");
  return new DOMParser().parseFromString(report, "text/html").querySelector("#findings");
}

export function reportButtons(route, id) {
  const saving = (text, format, extension) =>
    h("button", { onclick: () => download(`${route}/report?format=${format}`, `${id}.${extension}`) }, text);
  return [saving("HTML report", "html", "html"), saving("Markdown report", "markdown", "md")];
}

export function ending(job, noun = "job") {
  const { error } = job;
  const title = h("h1", {}, badge(job), " ", error?.title ?? `The ${noun} was cancelled`);
  return h("section", { class: `verdict ${error ? "fail" : ""}` }, title, error && h("p", { class: "reason" }, error.detail));
}

function facts({ id, finished_at, attempts, labels }) {
  const all = [["Ended", time(finished_at)], ["Attempts", attempts], ["Job", id], ...Object.entries(labels)];
  return h("dl", { class: "facts" }, all.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

export function request(job, open = false) {
  const text = h("pre", { class: "scroll" }, JSON.stringify(job.request, null, 2));
  return h("details", { open }, h("summary", {}, "Request"), text);
}
