// The buttons that run a job again with a change.

import { address, go } from "./address.js";
import { parseExactly } from "./api.js";
import { h } from "./dom.js";
import { actionButton } from "./problems.js";
import { foundNoKey, gapsIn, merged, narrowing, repeatOf } from "./request.js";
import { submitter } from "./submit.js";

export class Reruns {
  constructor(visit, job) {
    this.job = job;
    this.request = repeatOf(job);
    this.submit = submitter(visit.signal);
    // A track's first run was compared with nothing.
    this.isOffered = visit.maySubmit && job.result?.outcome !== "baseline";
  }

  edit() {
    return this.isOffered && h("a", { class: "button", href: address("/new", { from: this.job.id }) }, "Edit and run again");
  }

  wholeRows() {
    return foundNoKey(this.request, this.job.error) && this.#button("Compare whole rows", { on: null, mode: null });
  }

  // The new job opens on the same rows.
  storeAll(view) {
    return this.request.limit !== 0 && this.#button("Run again and store all rows", { limit: 0 }, view);
  }

  // Puts a button beside each finding that suggests another request.
  offerIn(findings) {
    if (!this.isOffered) return;
    const { clusters, suggested_on } = this.job.result;
    const offer = (selector, words, changesFor) => {
      findings.querySelectorAll(selector).forEach((finding, nth) => {
        finding.append(" ", h("span", { class: "tools inline" }, this.#button(words, changesFor(finding.dataset, nth))));
      });
    };
    offer("[data-option]", "Allow it and run again", ({ option }) => parseExactly(option));
    offer("[data-where]", "Narrow to these rows", ({ where }, nth) => narrowing(this.request, clusters[nth].kind, parseExactly(where)));
    offer("#suggestion", "Match by this key", () => ({ on: suggested_on, mode: null, duplicates: null }));
  }

  // A request with gaps is not run: the form says what it lacks.
  #button(words, changes, view) {
    const run = async () => {
      const request = merged(this.request, changes);
      if (gapsIn(request).length) return go(address("/new", { from: this.job.id, with: JSON.stringify(changes) }));
      go(address(`/diffs/${(await this.submit(request)).id}`, view));
    };
    return this.isOffered && actionButton(words, run);
  }
}
