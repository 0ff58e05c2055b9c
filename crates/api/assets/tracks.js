// The list of tracks, and one track's runs.

import { address, query } from "./address.js";
import { call, json } from "./api.js";
import { chart } from "./chart.js";
import { h, show } from "./dom.js";
import { pager } from "./pager.js";
import { badge, count, counted, inWords, list, setTitle, time } from "./parts.js";
import { actionButton } from "./problems.js";
import { update } from "./update.js";

const PAUSE = 3000;
const SUMMARIZED_RUNS = 40;
const SHOWN_ERRORS = 5;

// A job that fails leaves no run, so the newest run alone could show an old pass.
const state = ({ failed_since_last_run, runs: [run] }) => (failed_since_last_run ? badge({ status: "failed" }) : run && badge(run));

function errorsInWords({ failed_since_last_run, runs: [run] }) {
  return `${counted(failed_since_last_run, "job")} ended in an error${run ? ` since run ${run.run}` : ", and there is no run"}`;
}

export function tracksPage(visit) {
  const table = h("div", { class: "spaced" });
  setTitle("Tracks");
  show(visit.main, h("h1", {}, "Tracks"), table);
  return visit.follow(table, ["cursor"], async (parameters, signal) => {
    const { items, next_cursor } = await json(`tracks?${query({ cursor: parameters.get("cursor") })}`, { signal });
    update(table, list(["Verdict", "Track", "Newest run"], items.map(trackRow), "No tracks yet."), pager(visit.main, next_cursor));
    return PAUSE;
  });
}

function trackRow(track) {
  const [run] = track.runs;
  const newest = run && `Run ${run.run} has ${counted(run.row_count, "row")}${run.accepted ? ", and is accepted" : ""}`;
  const link = h("a", { class: "subject", href: `#/tracks/${track.name}` }, track.name);
  return h(
    "tr",
    { "data-key": track.name },
    h("td", {}, state(track)),
    h("td", { class: "wide" }, link, h("p", { class: "outcome" }, track.failed_since_last_run ? errorsInWords(track) : newest)),
    h("td", { class: "aside" }, run && time(run.created_at)),
  );
}

export function trackPage(visit) {
  const [{ name }, page] = [visit, h("div", {})];
  setTitle(name);
  show(visit.main, page);
  return visit.follow(page, [], async (_, signal) => {
    const track = await json(`tracks/${name}`, { signal });
    const recent = track.runs.slice(0, SUMMARIZED_RUNS);
    const [results, failures] = await Promise.all([resultsOf(recent, signal), failuresOf(track, signal)]);
    const baseline = track.last_passed ? `The baseline is run ${track.last_passed}.` : "There is no baseline.";
    const rows = track.runs.map((run) => runRow(visit, track, run, results.get(run.job_id)));
    update(
      page,
      h("h1", {}, state(track), " ", name),
      h(
        "p",
        { class: "tools" },
        h("span", { role: "status" }, baseline),
        h("small", {}, "A gate compares with the newest run that passed, warned or was accepted."),
        h("a", { class: "push", href: address("/", { track: name }) }, "All its jobs"),
      ),
      track.failed_since_last_run > 0 && errors(track, failures),
      recent.length > 1 && chart(recent, results, page.clientWidth),
      list(["Verdict", "Run", "Rows", "Made", "Baseline"], rows, "No runs yet."),
    );
    return PAUSE;
  });
}

// By job. A run outlives its job, and so its counts.
async function resultsOf(runs, signal) {
  const jobs = runs.length ? (await json(`diffs?${query({ id: runs.map((run) => run.job_id) })}`, { signal })).items : [];
  return new Map(jobs.map((job) => [job.id, job.result]));
}

// Only the newest has its `error`, which takes a call of its own.
async function failuresOf({ name, failed_since_last_run }, signal) {
  if (!failed_since_last_run) return [];
  const wanted = query({ track: name, status: "failed", page_size: Math.min(failed_since_last_run, SHOWN_ERRORS) });
  const [newest, ...older] = (await json(`diffs?${wanted}`, { signal })).items;
  return newest ? [await json(`diffs/${newest.id}`, { signal }), ...older] : [];
}

function errors(track, failures) {
  const line = (job) =>
    h(
      "li",
      { "data-key": job.id },
      h("a", { href: `#/diffs/${job.id}` }, inWords(job.error?.code ?? job.error_code)),
      " ",
      h("small", {}, time(job.finished_at)),
      job.error && h("p", { class: "detail" }, job.error.detail),
    );
  return h("section", { class: "verdict fail", id: "errors" }, h("strong", {}, errorsInWords(track)), h("ul", { class: "rules" }, failures.map(line)));
}

function runRow(visit, track, run, result) {
  const link = h("a", { class: "subject", href: `#/diffs/${run.job_id}` }, `Run ${run.run}`);
  const marks = [run.run === track.last_passed && "Baseline", run.accepted && "Accepted"];
  return h(
    "tr",
    { "data-key": run.run },
    h("td", {}, badge(run)),
    h("td", { class: "wide" }, link, h("p", { class: "outcome" }, result?.summary)),
    h("td", { class: "aside" }, counted(run.row_count, "row")),
    h("td", { class: "aside" }, time(run.created_at)),
    h("td", {}, h("span", { class: "tools inline" }, marks.map((it) => it && h("b", { class: "label" }, it)), acceptance(visit, track, run))),
  );
}

function acceptance(visit, track, { run, verdict, accepted }) {
  const send = async (method) => {
    await call(`tracks/${track.name}/runs/${run}/accept`, { method });
    await visit.redraw({ isForced: true });
  };
  if (accepted) return visit.maySubmit && actionButton("Undo", () => send("DELETE"));
  if (verdict !== "fail") return null;
  // Accepting it would change nothing.
  if (run < track.last_passed) return h("small", {}, "Older than the baseline");
  const question = `Make run ${count(run)} the baseline of ${track.name}? Later runs will be compared with it.`;
  return visit.maySubmit && actionButton("Accept", () => confirm(question) && send("POST"));
}
