// The list of devices. The server searches and pages, so the fleet's size does not matter here.

import { go, here, link } from "./address.js";
import { api, isRefusal } from "./api.js";
import { $, badge, code, counted, element, fill, number, say, time } from "./dom.js";
import { deviceLink } from "./summary.js";

const PAGE_SIZE = 20;
const TYPING_MS = 200;

let typing = null;

export async function loadList() {
  const { search, state, verifier, after } = here();
  try {
    return await api(`devices?${new URLSearchParams({ search, state, verifier, after, limit: PAGE_SIZE, place: true })}`);
  } catch (error) {
    // An address that was typed by hand may make no sense.
    if (!isRefusal(error)) throw error;
    return { devices: [], next: null, place: { before: 0, hidden: 0 }, refusal: error.message };
  }
}

export function showList({ devices, next, place, refusal }) {
  if (devices.length === 0 && place.before > 0) {
    // The list has shrunk, and now ends before this page.
    go(link({ after: place.previous }), { replace: true });
    return;
  }
  fill($("devices"), devices.map(row));
  const range = `${number(place.before + 1)}–${number(place.before + devices.length)}`;
  fill($("range"), devices.length ? [`${here().state || "all"} devices: ${range}`] : []);
  say($("none"), ...(devices.length ? [] : [refusal ?? "No device matches."]));
  say($("filtered"), ...(place.hidden ? hiddenNote(place.hidden) : []));
  $("back").disabled = place.before === 0;
  $("back").onclick = () => go(link({ after: place.previous }));
  $("next").disabled = next === null;
  $("next").onclick = () => go(link({ after: next }));
}

export function showSearch() {
  if (typing === null && $("search").value !== here().search) $("search").value = here().search;
}

function hiddenNote(hidden) {
  const href = link({ state: "", verifier: "", after: "" });
  return [`The filter hides ${counted(hidden, "device")} that the search finds. `, element("a", { href }, "Remove the filter")];
}

function row(device) {
  return element("tr", { "data-key": device.id },
    element("td", {}, deviceLink(device.id, device.name)),
    element("td", {}, badge(device.state)),
    element("td", {}, time(device.since)),
    element("td", { class: "wide" }, device.verifier),
    element("td", { class: "wide" }, code(device.id)));
}

$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    // Back undoes a search, and not each of its letters.
    const search = $("search").value;
    go(link({ search, after: "" }), { replace: Boolean(search && here().search) });
  }, TYPING_MS);
};
$("verifier").onchange = () => go(link({ verifier: $("verifier").value, after: "" }));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  $("search").focus();
});
