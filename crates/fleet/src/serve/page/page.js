// The operator's page: signs in and out, and keeps every part in step with the address and the fleet.

import { here } from "./address.js";
import { forgetToken, hasToken, keepToken, pause } from "./api.js";
import { loadDevice, openDevice, showDevice } from "./device.js";
import { $, tickTimes } from "./dom.js";
import { noteFailure, noteSuccess, showFreshness, startWatching, stopWatching } from "./freshness.js";
import { loadList, showList, showSearch } from "./list.js";
import { attest, tell } from "./rounds.js";
import { loadSummary, showSummary } from "./summary.js";

const REFRESH_MS = 3000;
const TICK_MS = 500;

// Numbers the refreshes, so that a late answer cannot undo a newer one.
let latest = 0;

async function refresh() {
  if (!hasToken()) return;
  const mine = ++latest;
  startWatching();
  try {
    const [fleet, list, device] = await Promise.all([loadSummary(), loadList(), loadDevice()]);
    if (mine !== latest) return;
    $("sign-in").hidden = true;
    document.body.classList.add("signed-in");
    document.body.classList.toggle("read-only", fleet.token.read_only);
    showSummary(fleet);
    showList(list);
    openDevice(here().device);
    if (device) showDevice(device);
    noteSuccess(fleet);
  } catch (error) {
    if (mine !== latest) return;
    if (error.status === 401) signOut("The controller does not accept that token.");
    else noteFailure(error.status ? `The controller says: ${error.message}.` : error.message);
  }
}

function signOut(why) {
  latest++;
  forgetToken();
  stopWatching(why);
  openDevice("");
  tell($("all-round"));
  for (const id of ["headline", "tiles", "bar", "devices", "rollouts", "verifier", "verifiers", "events"]) $(id).replaceChildren();
  document.body.classList.remove("signed-in");
  $("sign-in").hidden = false;
  $("token").focus();
}

addEventListener("popstate", () => {
  showSearch();
  if (hasToken()) openDevice(here().device);
  refresh();
});
addEventListener("fleetchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
$("attest-all").onclick = () => attest($("all-round"), {}).then(refresh);
$("sign-out").onclick = () => signOut("");
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepToken($("token").value);
  $("token").value = "";
  refresh();
};

setInterval(() => {
  showFreshness();
  tickTimes();
}, TICK_MS);
showSearch();
if (!hasToken()) signOut("");
for (;;) {
  await Promise.all([document.hidden || refresh(), pause(REFRESH_MS)]);
}
