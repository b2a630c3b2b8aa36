// Says, wherever the operator is looking, when what is shown cannot be relied on.

import { $, say, time } from "./dom.js";

// Twice the time between refreshes. It does not wait for a hung request to give up.
const STALE_MS = 6000;

// When the first refresh was tried, and when the last one that worked came.
let since = null;
let fresh = null;
let failure = "";
let notice = "";
let title = "";

export function startWatching() {
  since ??= Date.now();
}

// `problems` are the controller's own.
export function noteSuccess({ now, problems, devices }) {
  fresh = { ours: Date.now(), theirs: now };
  failure = "";
  notice = problems.length ? `The controller has a problem with ${problems.join("; ")}` : "";
  title = devices.failed ? `(${devices.failed} failed) ` : "";
  showFreshness();
}

export function noteFailure(message) {
  failure = message;
  showFreshness();
}

export function stopWatching(message) {
  [since, fresh, failure, notice, title] = [null, null, "", message, ""];
  showFreshness();
}

export function showFreshness() {
  const isLate = since !== null && Date.now() - (fresh?.ours ?? since) > STALE_MS;
  const cause = failure || (isLate ? "The controller does not answer." : "");
  for (const banner of [$("problem"), $("detail-problem")]) {
    if (cause && fresh) say(banner, `${cause} What is shown is out of date: it is from `, time(fresh.theirs), ".");
    else say(banner, ...[cause || notice].filter(Boolean));
  }
  document.body.classList.toggle("stale", Boolean(cause));
  document.title = `${cause ? "(out of date) " : title}planecrypt fleet`;
}
