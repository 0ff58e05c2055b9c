// One side in the form: its source, and the fields which that kind of source has.

import { query } from "./address.js";
import { json } from "./api.js";
import { browse, HAS_TABLES } from "./browse.js";
import { h, show } from "./dom.js";
import { SOURCE_FIELDS, splitSource } from "./fields.js";
import { select } from "./parts.js";
import { clearProblem, showProblem } from "./problems.js";

const LEGENDS = { a: "A: the earlier or expected side", b: "B: the later or actual side" };

export class Side {
  // The newest upload, which gives whether it arrived.
  uploading = null;
  #sending = null;

  constructor(name, values, places, signal) {
    Object.assign(this, { places, signal });
    const named = (part) => ({ name: `${name}_${part}`, spellcheck: "false" });
    const input = (part, attributes) => h("input", { ...named(part), value: values[`${name}_${part}`], ...attributes });
    this.fields = {
      source: select(named("source"), sources(places, values[`${name}_source`]), values[`${name}_source`]),
      path: input("path", { required: true, placeholder: "orders.csv, a folder, a glob or a store's URL" }),
      upload: input("upload", { type: "hidden" }),
      file: input("file", { type: "hidden" }),
      table: input("table"),
      query: h("textarea", { ...named("query"), rows: 3, placeholder: "select …" }, values[`${name}_query`]),
    };
    this.tableTitle = h("span", {});
    this.fileName = h("p", { class: "file", role: "status" });
    const chooser = h("input", { type: "file", hidden: true });
    chooser.onchange = () => {
      if (chooser.files.length) this.upload(chooser.files[0]);
      chooser.value = "";
    };
    this.browse = h("button", { type: "button", onclick: () => this.#browse() }, "Browse");
    this.tools = h("p", { class: "tools" }, this.browse, h("button", { type: "button", onclick: () => chooser.click() }, "Upload a file"), chooser);
    const { source, path, upload, file, table, query: sql } = this.fields;
    this.element = h(
      "fieldset",
      { id: `side-${name}` },
      h("legend", {}, LEGENDS[name]),
      h("label", {}, "Source", source),
      h("label", {}, "Path", path),
      [upload, file, this.fileName],
      h("label", {}, this.tableTitle, table),
      h("label", {}, "Or a query", sql),
      this.tools,
    );
  }

  // Shows the fields that the source has. The others are disabled, and so are not sent.
  adapt() {
    const [kind, name] = splitSource(this.fields.source.value);
    const allowsSql = this.places.connections.some((it) => it.name === name && it.allow_sql) || this.fields.query.value;
    for (const part of ["path", "upload", "table", "query"]) {
      const field = this.fields[part];
      field.disabled = !SOURCE_FIELDS[kind].includes(part) || (part === "query" && !allowsSql);
      field.closest("label")?.toggleAttribute("hidden", field.disabled);
    }
    show(this.tableTitle, name ? "Table" : "Sheet or table, if the file has several");
    const { upload, file } = this.fields;
    this.browse.hidden = kind === "json" || (kind === "upload" && !HAS_TABLES.test(file.value));
    this.fileName.hidden = kind !== "upload";
    const words = upload.value ? file.value || "The file that was uploaded" : "No file yet";
    show(this.fileName, this.#sending ? `Uploading ${this.#sending.name}…` : words);
  }

  isEmpty() {
    return !this.#sending && ["path", "upload", "table", "query"].every((part) => this.fields[part].disabled || !this.fields[part].value);
  }

  upload(file) {
    return (this.uploading = this.#send(file));
  }

  async #send(file) {
    clearProblem(this.tools);
    this.#sending = file;
    this.#set({ source: "upload", upload: "", file: "", table: "" });
    const sent = json(`uploads?${query({ name: file.name })}`, { method: "POST", body: file, signal: this.signal });
    const upload = await sent.catch((error) => showProblem(this.tools, error));
    if (this.#sending !== file) return false;
    this.#sending = null;
    this.#set(upload ? { upload: upload.id, file: file.name } : {});
    return Boolean(upload);
  }

  #browse() {
    const { source, upload, file } = this.fields;
    const [kind, name] = splitSource(source.value);
    const place = { kind, name: name || file.value, stores: this.places.stores, upload: upload.value };
    browse(place, this.signal, (choice) => this.#set({ table: "", query: "", ...choice }));
  }

  #set(values) {
    for (const [part, value] of Object.entries(values)) this.fields[part].value = value;
    this.element.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

function sources({ stores, connections }, chosen) {
  const all = [
    ["path", "A file or a folder on the server"],
    ["upload", "An uploaded file"],
    ...connections.map(({ name }) => [`connection:${name}`, `The connection ${name}`]),
    ...stores.filter((it) => it.kind === "catalog").map(({ name }) => [`catalog:${name}`, `The catalog ${name}`]),
    ["json", "As under “Other options”"],
  ];
  // One that the server no longer has stays chosen, and is refused, so that no other is read in its place.
  const isGone = /^(connection|catalog):/.test(chosen) && !all.some(([value]) => value === chosen);
  return isGone ? [...all, [chosen, chosen]] : all;
}
