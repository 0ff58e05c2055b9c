// A track's runs as a chart: above, a line of their sizes, and below, a stack of each one's differences.

import { h, svg } from "./dom.js";
import { count } from "./parts.js";

const PARTS = { removed: "only_in_a_count", changed: "changed_count", added: "only_in_b_count" };
// Pixels.
const NARROWEST_RUN = 28;

// `runs` start with the newest, and `results` are by job. It shows as many runs as fit in `width`.
export function chart(runs, results, width) {
  const shown = runs.slice(0, Math.max(1, Math.floor(width / NARROWEST_RUN))).reverse();
  const keys = Object.keys(PARTS).map((part) => h("span", { class: `legend-${part}` }, `■ ${part}`));
  return h("figure", {}, drawing(shown, results, width), h("figcaption", { class: "tools" }, h("small", {}, "Line: rows in the run. Bars:"), keys));
}

function drawing(runs, results, width) {
  const [floor, step] = [240, width / runs.length];
  const x = (nth) => step * (nth + 0.5);
  const largest = Math.max(1, ...runs.map((run) => run.row_count));
  const y = (run) => 90 - (65 * run.row_count) / largest;
  const parts = (run) => Object.entries(PARTS).map(([part, field]) => [part, results.get(run.job_id)?.[field] ?? 0]);
  const total = (run) => parts(run).reduce((sum, [, rows]) => sum + rows, 0);
  const most = Math.max(1, ...runs.map(total));
  const hasRoom = step > 60;

  const column = (run, nth) => {
    const [thickness, label] = [Math.min(48, step * 0.6), (at, text) => svg("text", { x: x(nth), y: at }, text)];
    let top = floor;
    const bar = ([part, rows]) => {
      const height = rows && Math.max(1.5, (115 * rows) / most);
      const place = { x: x(nth) - thickness / 2, y: (top -= height), width: thickness, height };
      return svg("rect", { class: part, ...place }, svg("title", {}, `${count(rows)} ${part}`));
    };
    const dot = svg("circle", { class: run.verdict, cx: x(nth), cy: y(run), r: 5 }, svg("title", {}, `${count(run.row_count)} rows, ${run.verdict}`));
    const figures = () => [label(y(run) - 10, count(run.row_count)), total(run) > 0 && label(top - 5, count(total(run)))];
    return [parts(run).map(bar), dot, hasRoom && figures(), label(floor + 16, hasRoom ? `run ${run.run}` : run.run)];
  };
  const line = svg("polyline", { class: "size", points: runs.map((run, nth) => `${x(nth)},${y(run)}`).join(" ") });
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} 262`, role: "img", "aria-label": "Rows and differences by run" }, line, runs.map(column));
}
