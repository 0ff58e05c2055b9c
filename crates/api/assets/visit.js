// One stay on a page: what keeps its parts up to date, until it is left.

import { here } from "./address.js";
import { clearProblem, showProblem } from "./problems.js";

const PAUSE_AFTER_A_FAULT = 2000;

export class Visit {
  maySubmit = false;
  // Null until the page of a running job has asked.
  mayCancel = null;
  #stay = new AbortController();
  #followers = [];

  // `name` is the job's, the suite's or the track's.
  constructor(main, path, name) {
    Object.assign(this, { main, path, name, signal: this.#stay.signal });
  }

  end() {
    this.#stay.abort();
  }

  // Runs `draw`, and again after as many milliseconds as it returns. Its errors are shown in `region`.
  async poll(region, draw, signal = this.signal) {
    let pause;
    try {
      pause = await draw(signal);
      clearProblem(region);
    } catch (error) {
      if (signal.aborted) return;
      showProblem(region, error);
      pause = error.status >= 500 && PAUSE_AFTER_A_FAULT;
    }
    const again = () => {
      if (signal.aborted) return;
      if (document.hidden) setTimeout(again, pause);
      else this.poll(region, draw, signal);
    };
    if (pause) setTimeout(again, pause);
  }

  // Polls `draw` with the address's parameters, and starts anew whenever one of `names` changes.
  follow(region, names, draw) {
    let drawn, run;
    const follower = (isForced) => {
      const { parameters } = here();
      const wanted = JSON.stringify(names.map((name) => parameters.getAll(name)));
      if (wanted === drawn && !isForced && !region.querySelector(".problem")) return;
      run?.abort();
      [drawn, run] = [wanted, new AbortController()];
      return this.poll(region, (signal) => draw(parameters, signal), AbortSignal.any([this.signal, run.signal]));
    };
    this.#followers.push(follower);
    return follower();
  }

  // Whether the page can show another address with this path in place.
  follows(path) {
    return path === this.path && this.#followers.length > 0 && !this.signal.aborted;
  }

  redraw({ isForced = false } = {}) {
    return Promise.all(this.#followers.map((follower) => follower(isForced)));
  }
}
