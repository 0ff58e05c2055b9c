// Submitting a diff.

import { json } from "./api.js";

// What it returns makes one job of a request, however often that is sent. It waits a moment for the job's end.
export function submitter(signal) {
  const keys = new Map();
  return (request) => {
    const body = JSON.stringify(request);
    // `randomUUID` is missing on a page that is served over plain HTTP.
    if (!keys.has(body)) keys.set(body, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { "Content-Type": "application/json", "Idempotency-Key": keys.get(body), Prefer: "wait=2" };
    return json("diffs", { method: "POST", body, headers, signal });
  };
}
