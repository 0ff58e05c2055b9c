// The form that submits a diff. Its address has the job that it started `from`, and each field that was edited.

import { go, here, record } from "./address.js";
import { json, parseExactly, Problem, withRequest } from "./api.js";
import { h, show } from "./dom.js";
import { onDrop } from "./drop.js";
import { fieldsOf, requestFrom } from "./fields.js";
import { select, setTitle } from "./parts.js";
import { act, showProblem } from "./problems.js";
import { foundNoKey, gapsIn, gapsInWords, merged, repeatOf, SIDES } from "./request.js";
import { Side } from "./side.js";
import { submitter } from "./submit.js";

const BLANK = { a_source: "path", b_source: "path", mode: "join" };
const MODES = [["join", "By a key"], ["set", "As whole rows"], ["ordered", "By position"], ["schema", "Not at all: only the columns"]];
const EXAMPLE = '{"gate": {"fail": {"changed": "1%"}}, "b": {"exclude": ["loaded_at"]}}';
// Characters. Browsers refuse a very long address.
const LONGEST_RECORDED = 100_000;

export async function formPage({ main, signal, maySubmit }) {
  setTitle("New diff");
  if (!maySubmit) return show(main, h("h1", {}, "New diff"), h("p", { class: "nothing" }, "This key may only read."));
  const { from, with: changes, ...edits } = Object.fromEntries(here().parameters);
  const [stores, connections, job] = await Promise.all([
    json("stores", { signal }),
    json("connections", { signal }),
    /^[0-9a-f-]+$/.test(from ?? "") && withRequest(`diffs/${from}`, { signal }),
  ]);
  const start = job ? startFrom(job, changes) : BLANK;
  const values = { ...start, ...edits };
  const sides = SIDES.map((name) => new Side(name, values, { stores: stores.items, connections: connections.items }, signal));
  const compare = h("button", { type: "submit", class: "primary" }, "Compare");
  const gaps = h("p", { class: "note", id: "gaps", hidden: true });
  const form = h(
    "form",
    { class: "stacked" },
    h("h1", {}, job ? "Edit and run again" : "New diff"),
    job?.track && h("p", { class: "note" }, `This is a plain diff: it adds no run to the track ${job.track}.`),
    gaps,
    h("p", { class: "drop" }, h("strong", {}, "Drop two files here"), " to compare them at once. The older one is A."),
    h("div", { class: "sides" }, sides.map((side) => side.element)),
    options(values),
    h("p", { class: "tools" }, compare),
  );
  const fields = () => Object.fromEntries(new FormData(form));

  function adapt() {
    for (const side of sides) side.adapt();
    form.elements.on.disabled = form.elements.mode.value !== "join";
    try {
      const lacking = gapsIn(requestFrom(fields()));
      gaps.hidden = !lacking.length;
      show(gaps, gapsInWords(lacking), " Fill that in under “Other options”, or choose another source.");
    } catch {
      // JSON that is half typed is told of on Compare.
    }
  }

  function keep() {
    if (signal.aborted) return;
    adapt();
    const now = { ignore_case: "", ignore_spaces: "", ...fields() };
    const edited = Object.entries(now).filter(([name, text]) => text !== (start[name] ?? "") && text.length < LONGEST_RECORDED);
    // In an array, a field that was emptied is recorded too.
    record({ from, with: changes, ...Object.fromEntries(edited.map(([name, text]) => [name, [text]])) });
  }

  const submit = submitter(signal);
  async function run() {
    await Promise.all(sides.map((side) => side.uploading));
    keep();
    const request = requestFrom(fields());
    if (gapsIn(request).length) throw new Error(gaps.textContent);
    markFaults(form, []);
    const { id, error } = await submit(request).catch((refusal) => {
      markFaults(form, refusal.errors ?? []);
      throw refusal;
    });
    if (!error) return go(`#/diffs/${id}`);
    showProblem(compare, new Problem(error), foundNoKey(request, error) && h("button", { type: "button", onclick: runWholeRows }, "Compare whole rows"));
  }

  function runWholeRows() {
    form.elements.mode.value = "set";
    act(compare, run);
  }

  form.oninput = form.onchange = keep;
  form.onsubmit = (event) => {
    event.preventDefault();
    act(compare, run);
  };
  onDrop(signal, async (files, target) => {
    if (files.length > 2) return showProblem(compare, new Error("Drop one file or two."));
    if (files.length === 1) return (sides.find((it) => it.element.contains(target)) ?? sides.find((it) => it.isEmpty()) ?? sides[1]).upload(files[0]);
    files.sort((a, b) => a.lastModified - b.lastModified || a.name.localeCompare(b.name, "en", { numeric: true }));
    const arrived = await Promise.all(sides.map((side, nth) => side.upload(files[nth])));
    if (arrived.every(Boolean)) form.requestSubmit();
  });
  adapt();
  show(main, form);
}

function startFrom(job, changes = "{}") {
  const names = SIDES.map((name) => [`${name}_file`, job.result?.inputs[name]?.files[0]?.path ?? ""]);
  return { ...fieldsOf(merged(repeatOf(job), parseExactly(changes))), ...Object.fromEntries(names) };
}

function options(values) {
  // An error calls a field by its name in the request.
  const title = (name, words) => h("span", {}, words, " ", h("code", {}, name));
  const text = (name, words, placeholder, inputmode) => h("label", {}, title(name, words), h("input", { name, value: values[name], placeholder, inputmode }));
  const flag = (name, words) => h("label", { class: "flag" }, h("input", { name, type: "checkbox", checked: Boolean(values[name]) }), words);
  const more = h("textarea", { name: "more", rows: 6, placeholder: EXAMPLE, spellcheck: "false", "aria-label": "Other options, as JSON" }, values.more);
  return [
    h(
      "fieldset",
      { class: "options" },
      h("legend", {}, "Rows"),
      h("label", {}, "Match rows", select({ name: "mode" }, MODES, values.mode)),
      text("on", "Key columns", "Found for you, or as: shop, id"),
      text("segment_by", "Count apart by columns", "None"),
      text("limit", "Rows to store of each kind", "1000, and 0 is all", "numeric"),
    ),
    h(
      "fieldset",
      { class: "options" },
      h("legend", {}, "What does not count as a change"),
      text("tolerance", "Numbers within", "0", "decimal"),
      text("tolerance_pct", "Numbers within, in percent", "0", "decimal"),
      text("time_tolerance_seconds", "Times within, in seconds", "0", "decimal"),
      text("ignore_columns", "Columns to ignore", "None"),
      flag("ignore_case", "Letter case"),
      flag("ignore_spaces", "Extra spaces"),
    ),
    h("details", { class: "more", open: Boolean(values.more) }, h("summary", {}, "Other options"), more),
  ];
}

// Each of `errors` points at a part of the request, as `/a/table` does.
function markFaults(form, errors) {
  const names = errors.map(({ pointer }) => pointer.replace(/^\/([ab])\//, "/$1_").split("/")[1]);
  for (const field of form.elements) field.ariaInvalid = names.includes(field.name) ? "true" : null;
}
