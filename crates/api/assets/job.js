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

  // The server has escaped it, and a parsed document runs nothing. Its own style is not needed here.
  const report = (await (await call(`${route}/report`, { signal })).text()).replace(/<head>.*?<\/head>/s, "");
  const findings = new DOMParser().parseFromString(report, "text/html").querySelector("#findings");
  const rows = rowBrowser(route, job.result, signal);
  for (const bar of findings.querySelectorAll("[data-column]")) bar.onclick = () => rows.filterBy(bar.dataset.column);
  const saving = (text, format, extension) =>
    h("button", { onclick: () => download(`${route}/report?format=${format}`, `${job.id}.${extension}`) }, text);
  const track = job.track && h("a", { href: `#/tracks/${job.track}` }, `All runs of ${job.track}`);
  const tools = h("p", { class: "tools" }, saving("HTML report", "html", "html"), saving("Markdown report", "markdown", "md"), track);
  show(main, findings, rows.element, nextSteps(route, job.result, signal), tools, request(job));
}

function ending(job) {
  const { error } = job;
  const title = h("h1", {}, badge(job), " ", error?.title ?? "The job was cancelled");
  return h("section", { class: `verdict ${error ? "fail" : ""}` }, title, error && h("p", { class: "reason" }, error.detail));
}

function facts({ id, finished_at, attempts, labels }) {
  const all = [["Ended", time(finished_at)], ["Attempts", attempts], ["Job", id], ...Object.entries(labels)];
  return h("dl", { class: "facts" }, all.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

function request(job, open = false) {
  const text = h("pre", { class: "scroll" }, JSON.stringify(job.request, null, 2));
  return h("details", { open }, h("summary", {}, "Request"), text);
}
