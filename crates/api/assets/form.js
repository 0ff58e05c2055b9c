// The form that submits a diff.

import { json, parse } from "./api.js";
import { h, select, show } from "./dom.js";

export async function formPage({ main, signal }) {
  const connections = (await json("connections", { signal })).items;
  const sources = [["", "A file or a folder"], ...connections.map(({ name }) => [name, `A table on ${name}`])];
  const side = (name, legend) =>
    h(
      "fieldset",
      {},
      h("legend", {}, legend),
      h("label", {}, "Source", select(`${name}_connection`, sources)),
      h("label", {}, "Path or table", h("input", { name, required: "", placeholder: "s3://lake/orders.parquet" })),
    );
  const onsubmit = async (event) => {
    event.preventDefault();
    const body = request(Object.fromEntries(new FormData(event.target)));
    location.hash = `#/diffs/${(await json("diffs", { method: "POST", body, signal })).id}`;
  };
  const example = '{"tolerance": 0.01, "gate": {"fail": {"only_in_b": "any"}}}';
  const form = h(
    "form",
    { class: "stacked", onsubmit },
    h("h1", {}, "New diff"),
    side("a", "A: the earlier or expected side"),
    side("b", "B: the later or actual side"),
    h("label", {}, "Key columns, with commas between. “auto” finds them. With none, whole rows are compared.", h("input", { name: "on" })),
    h("label", {}, "Other options, as JSON", h("textarea", { name: "more", rows: 4, placeholder: example })),
    h("button", { type: "submit" }, "Compare"),
  );
  show(main, form);
}

function request(fields) {
  const body = options(fields.more);
  for (const name of ["a", "b"]) {
    const [connection, place] = [fields[`${name}_connection`], fields[name].trim()];
    body[name] = { ...body[name], ...(connection ? { connection, table: place } : { path: place }) };
  }
  const key = fields.on.trim();
  if (key) body.on = key === "auto" ? key : key.split(",").map((name) => name.trim());
  return JSON.stringify(body);
}

function options(text) {
  try {
    const parsed = parse(text.trim() || "{}");
    if (parsed.constructor === Object) return parsed;
  } catch {}
  throw new Error("The other options must be one JSON object.");
}
