// The list of jobs, or of suites, kept up to date.

import { json, poll, query } from "./api.js";
import { badge, h, list, progress, select, show, time } from "./dom.js";

const JOBS = { noun: "job", route: "diffs", address: "#/", summary: (job) => job.result?.summary, doing: (job) => progress(job.progress) };

export const jobsPage = (page) => listPage(page, JOBS);

export async function listPage({ main, signal, parameters }, kind) {
  const { status, verdict, label, cursor } = parameters;
  const table = h("div", {});
  show(main, filters(parameters, kind), table);
  let shown;
  await poll(signal, async () => {
    const page = await json(`${kind.route}?${query({ status, verdict, label, cursor, page_size: 50 })}`, { signal });
    // Drawing it anew would drop what the reader has selected.
    if (shown === (shown = JSON.stringify(page))) return true;
    const older = h("a", { href: `${kind.address}?${query({ ...parameters, cursor: page.next_cursor })}` }, `Older ${kind.noun}s`);
    const ifEmpty = status || verdict || label ? `No ${kind.noun} fits these filters.` : `No ${kind.noun}s yet.`;
    const jobs = list(["Verdict", "Summary", "Submitted", "Took"], page.items.map((job) => row(job, kind)), ifEmpty);
    return show(table, jobs, page.next_cursor && h("p", { class: "tools" }, older));
  });
}

function filters({ status, verdict, label }, { address }) {
  const apply = (event) => {
    event.preventDefault();
    location.hash = `${address}?${query(Object.fromEntries(new FormData(form)))}`;
  };
  const choices = (any, names) => [["", any], ...names.map((name) => [name, name])];
  const form = h(
    "form",
    { class: "tools", onsubmit: apply },
    select("status", choices("Any status", ["queued", "running", "succeeded", "failed", "cancelled"]), status, apply),
    select("verdict", choices("Any verdict", ["pass", "warn", "fail"]), verdict, apply),
    h("input", { name: "label", "aria-label": "label", placeholder: "label:value", pattern: ".*:.*", value: label ?? "" }),
  );
  return form;
}

function row(job, kind) {
  const summary = kind.summary(job) ?? job.error_code ?? (job.finished_at ? "Cancelled" : kind.doing(job));
  const labels = Object.entries(job.labels).map(([name, value]) =>
    h("a", { class: "label", href: `${kind.address}?${query({ label: `${name}:${value}` })}` }, `${name}:${value}`),
  );
  const track = job.track && h("a", { class: "label", href: `#/tracks/${job.track}` }, `track ${job.track}`);
  const seconds = (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  return h(
    "tr",
    {},
    h("td", {}, badge(job)),
    h("td", { class: "wide" }, h("a", { href: `#/${kind.route}/${job.id}` }, summary), track, labels),
    h("td", {}, time(job.created_at)),
    h("td", { class: "number" }, job.started_at && job.finished_at && `${seconds.toFixed(1)} s`),
  );
}
