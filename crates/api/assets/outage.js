// The notice that stays in view for as long as the server does not answer.

const notice = document.querySelector("#outage");
let watch;

// Ends once the server answers, and tells whether that had to be waited for.
export function serverIsBack() {
  return (watch ??= wait().finally(() => (watch = null)));
}

async function wait() {
  let wasAway = false;
  while (!(await answers())) {
    wasAway = true;
    notice.hidden = false;
    await new Promise((resume) => setTimeout(resume, 1000));
  }
  notice.hidden = true;
  if (wasAway) for (const stale of document.querySelectorAll(".problem.unanswered")) stale.remove();
  return wasAway;
}

function answers() {
  const probe = fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(5000) });
  return probe.then((answer) => answer.ok).catch(() => false);
}
