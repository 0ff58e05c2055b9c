// Calls to the API. A key is kept until its tab is closed.

import { serverIsBack } from "./outage.js";

const KEY = "diffgate-key";
// After so many milliseconds with no answer, the server may be gone.
const PATIENCE = 5000;

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (token) => (token ? sessionStorage.setItem(KEY, token) : sessionStorage.removeItem(KEY)),
};

// The server's problem document, or a job's `error`.
export class Problem extends Error {
  constructor({ status, code, detail, errors = [] }) {
    super(detail ?? `The server answered ${status}.`);
    Object.assign(this, { status, code, errors });
  }
}

// A read waits an outage out. Anything else fails, since only the user knows whether it is still wanted.
export async function call(route, options = {}) {
  for (let misses = 0; misses < 2; ) {
    const answer = await attempt(route, options);
    if (answer) return answer;
    const back = serverIsBack();
    if (options.method) break;
    if (!(await back)) misses++;
  }
  throw new Problem({ status: 503, code: "unanswered", detail: "The server did not answer. Try again when it is back." });
}

// Gives null if there was no answer, or only a proxy's.
async function attempt(route, { headers = {}, ...options }) {
  if (key.get()) headers = { ...headers, Authorization: `Bearer ${key.get()}` };
  const doubt = setTimeout(serverIsBack, PATIENCE);
  const answer = await fetch(route, { headers, ...options }).catch(() => null);
  clearTimeout(doubt);
  options.signal?.throwIfAborted();
  if (!answer || answer.ok) return answer;
  const problem = await answer.json().catch(() => ({}));
  if (!problem.code && [502, 503, 504].includes(answer.status)) return null;
  if (answer.status === 401) dispatchEvent(new Event("unauthorized"));
  throw new Problem({ ...problem, status: answer.status });
}

export const text = async (route, options) => (await call(route, options)).text();
export const json = async (route, options) => JSON.parse(await text(route, options));

// Numbers keep their digits, which a double would round, so that a request can be sent again as it was.
export function parseExactly(source) {
  const exact = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
  return JSON.parse(source, exact);
}

// A job or a suite.
export async function withRequest(route, options) {
  const source = await text(route, options);
  return { ...JSON.parse(source), request: parseExactly(source).request };
}

export async function download(route, name, signal) {
  const answer = await call(route, { signal });
  const link = document.createElement("a");
  if (key.get()) {
    link.href = URL.createObjectURL(await answer.blob());
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } else {
    // A plain link streams to disk, but can neither send a key nor show a refusal.
    await answer.body.cancel();
    link.href = route;
  }
  link.download = name;
  link.click();
}
