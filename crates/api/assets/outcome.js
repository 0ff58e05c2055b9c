// What the pages of a job and of a suite share: its state while it runs, its report, and an end without one.

import { call, download, json, text } from "./api.js";
import { fromServer, h } from "./dom.js";
import { badge, time } from "./parts.js";
import { actionButton } from "./problems.js";

export async function running(visit, route, job, doing) {
  visit.mayCancel ??= (await json(`dashboard/jobs/${job.id}/rights`, { signal: visit.signal })).may_cancel;
  const cancel = visit.mayCancel && actionButton("Cancel", () => call(`${route}/cancel`, { method: "POST" }));
  return [h("section", { class: "verdict" }, h("h1", {}, badge(job), " ", doing)), h("p", { class: "tools" }, cancel)];
}

// The report's own style is not needed here, and the page's policy forbids it.
export async function findingsOf(route, signal) {
  const report = await text(`${route}/report`, { signal });
  return fromServer(report.replace(/<head>.*?<\/head>/s, ""), "#findings");
}

export function reportButtons(route, id, signal) {
  const saving = (words, format, extension) =>
    actionButton(words, () => download(`${route}/report?format=${format}`, `${id}.${extension}`, signal));
  return [saving("HTML report", "html", "html"), saving("Markdown report", "markdown", "md")];
}

export function ending(job, noun) {
  const { error } = job;
  const title = h("h1", {}, badge(job), " ", error?.title ?? `The ${noun} was cancelled`);
  return h("section", { class: `verdict ${error ? "fail" : ""}` }, title, error && h("p", { class: "reason" }, error.detail));
}

export function facts({ id, finished_at, attempts, labels }) {
  const all = [["Ended", time(finished_at)], ["Attempts", attempts], ["Job", id], ...Object.entries(labels)];
  return h("dl", { class: "facts" }, all.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

export function requestOf(job, { open = false } = {}) {
  const source = h("pre", { class: "scroll" }, JSON.stringify(job.request, null, 2));
  return h("details", { class: "more", open }, h("summary", {}, "Request"), source);
}
