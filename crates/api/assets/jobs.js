// The list of jobs, or of suites, kept up to date.

import { address, change, query } from "./address.js";
import { json } from "./api.js";
import { h, show } from "./dom.js";
import { pager } from "./pager.js";
import { badge, inWords, list, progress, select, setTitle, time } from "./parts.js";
import { update } from "./update.js";

const FILTERS = ["failing", "status", "verdict", "label", "track"];
const STATUSES = [["", "Any status"], ["queued", "Queued"], ["running", "Running"], ["succeeded", "Compared"], ["failed", "Error"], ["cancelled", "Cancelled"]];
const VERDICTS = [["", "Any verdict"], ["pass", "Pass"], ["warn", "Warn"], ["fail", "Fail"]];
const JOBS = {
  title: "Jobs",
  noun: "job",
  route: "diffs",
  summary: (job) => job.result?.summary,
  doing: (job) => progress(job.progress),
  invitation: h("a", { href: "#/new" }, "Compare two files"),
};

export const jobsPage = (visit) => listPage(visit, JOBS);

export function listPage(visit, kind) {
  const [tools, table] = [h("div", {}), h("div", {})];
  setTitle(kind.title);
  show(visit.main, h("h1", {}, kind.title), kind.hint && h("p", {}, h("small", {}, kind.hint)), tools, table);
  visit.follow(tools, FILTERS, (parameters) => update(tools, filters(Object.fromEntries(parameters))));
  return visit.follow(table, [...FILTERS, "cursor"], async (parameters, signal) => {
    const wanted = Object.fromEntries([...FILTERS, "cursor"].map((name) => [name, parameters.get(name)]));
    const page = await json(`${kind.route}?${query({ ...wanted, page_size: 50 })}`, { signal });
    const ifEmpty = Object.values(wanted).some(Boolean)
      ? `No ${kind.noun} fits these filters.`
      : [`No ${kind.noun}s yet. `, visit.maySubmit && kind.invitation?.cloneNode(true)];
    const rows = page.items.map((job) => row(job, kind, visit.path));
    update(table, list(["Verdict", "Compared", "Submitted", "Took"], rows, ifEmpty), pager(visit.main, page.next_cursor));
    return 1000;
  });
}

function filters({ failing, status, verdict, label, track }) {
  const apply = (changes) => change({ ...changes, cursor: null });
  // A job with an error has no verdict, so each of these three filters takes the place of the others.
  const only = (changes) => apply({ failing: null, status: null, verdict: null, ...changes });
  const choice = (name, title, choices, chosen) =>
    select({ name, "aria-label": title, onchange: (event) => only({ [name]: event.target.value }) }, choices, chosen);
  const onsubmit = (event) => {
    event.preventDefault();
    apply({ label: event.target.elements.label.value });
  };
  return h(
    "form",
    { class: "tools", onsubmit },
    h("button", { type: "button", "aria-pressed": String(Boolean(failing)), onclick: () => only({ failing: !failing }) }, "Fails and errors"),
    choice("status", "Status", STATUSES, status),
    choice("verdict", "Verdict", VERDICTS, verdict),
    h("input", { name: "label", type: "search", "aria-label": "Label", placeholder: "label:value", pattern: ".*:.*", value: label }),
    track && h("button", { type: "button", "aria-pressed": "true", onclick: () => apply({ track: null }) }, `Track ${track} ×`),
  );
}

function row(job, kind, path) {
  const outcome = job.error_code ? inWords(job.error_code) : job.finished_at ? "Cancelled" : kind.doing(job);
  const labels = Object.entries(job.labels).map((pair) =>
    h("a", { class: "label", href: address(path, { label: pair.join(":") }) }, pair.join(":")),
  );
  const track = job.track && h("a", { class: "label", href: `#/tracks/${job.track}` }, `track ${job.track}`);
  const link = h("a", { class: "subject", href: `#/${kind.route}/${job.id}` }, job.subject ?? job.id);
  const seconds = (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  return h(
    "tr",
    { "data-key": job.id },
    h("td", {}, badge(job)),
    h("td", { class: "wide" }, link, " ", track, labels, h("p", { class: "outcome" }, kind.summary(job) ?? outcome)),
    h("td", { class: "aside" }, time(job.created_at)),
    h("td", { class: "aside" }, job.started_at && job.finished_at && `${seconds.toFixed(1)} s`),
  );
}
