// Small parts that several pages show.

import { h } from "./dom.js";

export const count = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
// As in the reports.
export const time = (text) => `${new Date(text).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export function setTitle(words) {
  document.title = `${words} · diffgate`;
}

// `choices` are values with their words.
export function select(attributes, choices, chosen) {
  const option = ([value, words]) => h("option", { value, selected: value === (chosen ?? "") }, words);
  return h("select", attributes, choices.map(option));
}

export function list(titles, rows, ifEmpty) {
  const head = h("thead", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title))));
  const table = h("table", {}, head, h("tbody", {}, rows));
  return h("div", { class: "scroll list" }, rows.length ? table : h("p", { class: "nothing" }, ifEmpty));
}

// A job that failed has no verdict, and counts as a failure.
export function badge({ verdict, status }) {
  const tone = verdict ?? (status === "failed" ? "fail" : "");
  return h("span", { class: `badge ${tone}` }, verdict ?? (status === "failed" ? "error" : status));
}

export function progress({ phase, fraction, rows_a, rows_b }) {
  const words = ` ${phase}: ${count(rows_a)} rows in A, ${count(rows_b)} in B`;
  return phase === "queued" ? "Waiting for a worker" : [h("progress", { value: fraction, "aria-label": "Progress" }), words];
}

// As "Source not found" for `source_not_found`.
export const inWords = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
