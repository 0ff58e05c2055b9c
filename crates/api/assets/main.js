// Which page an address shows. Each page fills `main`, and stops when its signal is aborted.

import { key } from "./api.js";
import { h, show } from "./dom.js";
import { formPage } from "./form.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { suitePage, suitesPage } from "./suites.js";
import { trackPage, tracksPage } from "./tracks.js";

const PAGES = [
  [/^\/diffs\/([0-9a-f-]+)$/, jobPage],
  [/^\/suites\/([0-9a-f-]+)$/, suitePage],
  [/^\/suites$/, suitesPage],
  [/^\/tracks\/([\w.:-]+)$/, trackPage],
  [/^\/tracks$/, tracksPage],
  [/^\/new$/, formPage],
  [/^/, jobsPage],
];
const main = document.querySelector("main");
const forget = document.querySelector("#forget");
let visit = new AbortController();

function route() {
  visit.abort();
  visit = new AbortController();
  show(main);
  forget.hidden = !key.get();
  document.title = "diffgate";
  const [path, search] = location.hash.slice(1).split("?");
  const [pattern, page] = PAGES.find(([pattern]) => pattern.test(path));
  const parameters = Object.fromEntries(new URLSearchParams(search));
  page({ main, signal: visit.signal, name: path.match(pattern)[1], parameters }).catch(tell);
}

function tell(error) {
  if (error.name === "AbortError") return;
  if (error.status === 401) return askForAKey();
  document.querySelector("[role=alert]")?.remove();
  main.prepend(h("p", { class: "warning reason", role: "alert" }, error.message));
}

function askForAKey() {
  visit.abort();
  const token = h("input", { type: "password", required: "", pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const words = key.get() ? "The server has no such key. Give another." : "This server needs a key.";
  const onsubmit = (event) => {
    event.preventDefault();
    useKey(token.value.trim());
  };
  const button = h("button", { type: "submit" }, "Use this key");
  show(main, h("form", { class: "stacked", onsubmit }, h("h1", {}, words), h("label", {}, "Token", token), button));
  token.focus();
}

function useKey(token) {
  key.set(token);
  route();
}

forget.onclick = () => useKey(null);
addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  tell(event.reason);
});
route();
