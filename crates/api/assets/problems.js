// An error is shown where its action was, until that action is tried again.

import { h } from "./dom.js";

const shown = new WeakMap();

// `owner` is a control, a form or a region. The error goes under its row of tools, or else at its start.
export function showProblem(owner, error, ...remedies) {
  if (error.name === "AbortError") return;
  const old = shown.get(owner);
  if (old?.isConnected && old.textContent === error.message) return;
  clearProblem(owner);
  const kind = error.code === "unanswered" ? "problem unanswered" : "problem";
  const problem = h("div", { class: kind, role: "alert" }, h("p", { class: "reason" }, error.message), remedies);
  const control = owner.contains(document.activeElement) ? document.activeElement : owner;
  const tools = control.closest(".tools");
  if (tools) tools.after(problem);
  else owner.prepend(problem);
  shown.set(owner, problem);
  problem.scrollIntoView({ block: "nearest" });
}

export function clearProblem(owner) {
  shown.get(owner)?.remove();
}

// Runs `work` for a control, unless that is busy already.
export async function act(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  clearProblem(control);
  try {
    await work();
  } catch (error) {
    showProblem(control, error);
  } finally {
    control.ariaBusy = null;
  }
}

// It must stand in a row of `.tools`.
export function actionButton(words, work, attributes = {}) {
  return h("button", { type: "button", ...attributes, onclick: (event) => act(event.currentTarget, work) }, words);
}
