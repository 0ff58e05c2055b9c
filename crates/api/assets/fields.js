// Between a request and the form's fields, which are texts by name. What no field can hold exactly is JSON in `more`.

import { parseExactly } from "./api.js";
import { inFull, isObject, merged, SIDES } from "./request.js";

const TEXT = { write: String, read: (text) => text };
const FLAG = { write: (value) => (value ? "on" : ""), read: () => true };
// The server says what is wrong with a text that is no number.
const NUMBER = {
  write: JSON.stringify,
  read: (text) => (/^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i.test(text) ? parseExactly(text) : Number.isFinite(+text) ? +text : text),
};
const NAMES = { write: (names) => [names].flat().join(", "), read: (text) => text.split(",").map((it) => it.trim()).filter(Boolean) };
const KEY = { write: NAMES.write, read: (text) => (text === "auto" ? text : NAMES.read(text)) };
const OPTIONS = {
  on: KEY,
  tolerance: NUMBER,
  tolerance_pct: NUMBER,
  time_tolerance_seconds: NUMBER,
  ignore_columns: NAMES,
  ignore_case: FLAG,
  ignore_spaces: FLAG,
  segment_by: NAMES,
  limit: NUMBER,
};
// The fields that each kind of source has. A `json` side is all in `more`.
export const SOURCE_FIELDS = { path: ["path", "table"], upload: ["upload", "table"], connection: ["table", "query"], catalog: ["table"], json: [] };
const NO_SOURCE = Object.fromEntries(["path", "upload", "connection", "catalog", "columns", "rows", "track", "run"].map((name) => [name, null]));

// A source is a kind, or as `connection:NAME`.
export const splitSource = (source) => source.match(/^([^:]*):?(.*)$/s).slice(1);

export function fieldsOf(request) {
  const { mode = request.on ? "join" : "set", ...rest } = request;
  const fields = { mode };
  const move = (from, name, { write, read }, field = name) => {
    const text = from[name] === undefined ? "" : write(from[name]).trim();
    // A line of a form cannot hold a line's end.
    if (!text || (name !== "query" && /[\r\n]/.test(text))) return;
    if (JSON.stringify(read(text)) !== JSON.stringify(name === "query" ? from[name].trim() : from[name])) return;
    fields[field] = text;
    delete from[name];
  };
  for (const [name, type] of Object.entries(OPTIONS)) move(rest, name, type);
  for (const name of SIDES) {
    const side = (rest[name] = { ...rest[name] });
    const kind = Object.keys(SOURCE_FIELDS).find((it) => typeof side[it] === "string" && side[it] === side[it].trim()) ?? "json";
    const isNamed = kind === "connection" || kind === "catalog";
    fields[`${name}_source`] = isNamed ? `${kind}:${side[kind]}` : kind;
    if (isNamed) delete side[kind];
    for (const part of SOURCE_FIELDS[kind]) move(side, part, TEXT, `${name}_${part}`);
  }
  for (const name of [...SIDES, "labels"]) if (!Object.keys(rest[name] ?? {}).length) delete rest[name];
  return { ...fields, more: Object.keys(rest).length ? JSON.stringify(rest, null, 2) : "" };
}

// `fields` lacks those that are not shown.
export function requestFrom(fields) {
  const given = (name) => fields[name]?.trim();
  let request = inFull(parsedObject(given("more") || "{}"));
  for (const [name, { read }] of Object.entries(OPTIONS)) if (given(name)) request[name] = read(given(name));
  for (const name of SIDES) {
    const [kind, place] = splitSource(fields[`${name}_source`]);
    if (kind === "json") continue;
    const parts = SOURCE_FIELDS[kind].filter((part) => given(`${name}_${part}`)).map((part) => [part, given(`${name}_${part}`)]);
    request = merged(request, { [name]: { ...NO_SOURCE, ...(place && { [kind]: place }), ...Object.fromEntries(parts) } });
  }
  if (fields.mode === "join") request.on ??= "auto";
  else request.mode ??= fields.mode;
  return request;
}

function parsedObject(text) {
  let parsed;
  try {
    parsed = parseExactly(text);
  } catch (error) {
    throw new Error(`The other options are not JSON: ${error.message}`);
  }
  if (!isObject(parsed)) throw new Error("The other options must be one JSON object.");
  return parsed;
}
