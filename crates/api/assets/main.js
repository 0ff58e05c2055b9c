// Which page an address shows. A page fills `main`, and returns once it has been drawn.

import { here } from "./address.js";
import { json, key } from "./api.js";
import { h, show } from "./dom.js";
import { formPage } from "./form.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { keyForm } from "./key.js";
import { changeEntry } from "./place.js";
import { suitePage, suitesPage } from "./suites.js";
import { trackPage, tracksPage } from "./tracks.js";
import { Visit } from "./visit.js";

const PAGES = [
  [/^\/?$/, "jobs", jobsPage],
  [/^\/diffs\/([0-9a-f-]+)$/, "jobs", jobPage],
  [/^\/suites$/, "suites", suitesPage],
  [/^\/suites\/([0-9a-f-]+)$/, "suites", suitePage],
  [/^\/tracks$/, "tracks", tracksPage],
  [/^\/tracks\/([\w.:-]+)$/, "tracks", trackPage],
  [/^\/new$/, "new", formPage],
  [/^/, null, unknownPage],
];
const main = document.querySelector("main");
const forget = document.querySelector("#forget");
let visit, caller;

async function route() {
  const restorePlace = changeEntry();
  const { path } = here();
  await (visit?.follows(path) ? visit.redraw() : open(path));
  restorePlace();
}

async function open(path) {
  const [pattern, section, page] = PAGES.find(([pattern]) => pattern.test(path));
  visit?.end();
  const opened = (visit = new Visit(main, path, path.match(pattern)[1]));
  show(main);
  document.title = "diffgate";
  forget.hidden = !key.get();
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  await opened.poll(main, async (signal) => {
    caller ??= await json("dashboard/caller", { signal });
    opened.maySubmit = caller.may_submit;
    document.querySelector("[data-section=new]").hidden = !caller.may_submit;
    await page(opened);
  });
}

function unknownPage({ main }) {
  show(main, h("h1", {}, "There is no such page"), h("p", { class: "tools" }, h("a", { href: "#/" }, "See the jobs")));
}

function useKey(token) {
  key.set(token);
  caller = null;
  open(here().path);
}

forget.onclick = () => useKey(null);
addEventListener("hashchange", route);
addEventListener("unauthorized", () => {
  visit.end();
  show(main, keyForm(useKey)).querySelector("input").focus();
});
route();
