// The operator's page. The server searches and pages, so the fleet's size does not matter here.
// Everything from the server enters the document as text, through `element`.

const STATES = ["trusted", "failed", "silent", "revoked"];
const PAGE_SIZE = 20;
const REFRESH_MS = 3000;
const TYPING_MS = 200;

const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const view = { state: "", starts: [0], next: null, device: null, skew: 0, listing: 0 };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Leaves unchanged children alone, so that a refresh takes neither focus nor selection.
function fill(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function time(millis) {
  const ahead = (millis - Date.now() - view.skew) / 1000;
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => Math.abs(ahead) >= size) ?? [1, "s"];
  const span = `${Math.floor(Math.abs(ahead) / size)} ${unit}`;
  return element("time", { title: new Date(millis).toISOString() }, ahead >= 1 ? `in ${span}` : `${span} ago`);
}

const badge = (state) => element("span", { className: `state ${state}` }, state);
const code = (text) => element("code", {}, text);
const deviceLink = (id, name) =>
  element("button", { className: "link", title: name, value: id, onclick: () => attempt(() => openDevice(id)) }, name);

async function api(path, body) {
  const response = await fetch(`api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${sessionStorage.token}` },
    body: body && JSON.stringify({ version: 1, ...body }),
    signal: AbortSignal.timeout(30000),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function complain(text, stale) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
  document.body.classList.toggle("stale", stale);
}

function setSignedIn(signedIn) {
  $("sign-in").hidden = signedIn;
  $("attest-all").hidden = document.querySelector("main").hidden = !signedIn;
  if (signedIn) return;
  sessionStorage.removeItem("token");
  $("headline").textContent = "";
  $("detail").close();
  $("token").focus();
}

async function attempt(work) {
  try {
    await work();
    complain("", false);
  } catch (error) {
    if (error.status === 401) {
      setSignedIn(false);
      complain("The controller does not accept that token.", false);
    } else if (error.status) {
      complain(error.message, error.status >= 500);
    } else {
      complain("The controller does not answer. What is shown may be out of date.", true);
    }
  }
}

function tile(state, count, total, outdated) {
  // Never round to "all" or "none" what is not.
  const percent = Math.floor((10000 * count) / (total || 1)) / 100;
  const share = count && !percent ? "under 0.01%" : `${percent}%`;
  const note = state === "trusted" && outdated ? `${share}, ${number(outdated)} not yet updated` : share;
  const onclick = () => {
    view.state = view.state === state ? "" : state;
    for (const other of $("tiles").children) other.ariaPressed = other.className === view.state;
    restartList();
  };
  const properties = { className: state, ariaPressed: view.state === state, onclick };
  return element("button", properties, badge(state), element("b", {}, number(count)), element("small", {}, note));
}

function verifierRow({ name, last_round: round }) {
  const when = round ? [time(round.finished), `, ${((round.finished - round.started) / 1000).toFixed(1)} s long`] : ["no round yet"];
  const cell = (state) => element("td", { className: `number ${round?.[state] ? state : ""}` }, round ? number(round[state]) : "");
  const title = element("td", { title: name }, name, element("small", {}, ...when));
  return element("tr", {}, title, ...STATES.slice(0, 3).map(cell));
}

async function loadSummary() {
  const [fleet, { events }] = await Promise.all([api("fleet"), api("events?limit=10")]);
  const counts = fleet.devices;
  const total = STATES.reduce((sum, state) => sum + counts[state], 0);
  view.skew = fleet.now - Date.now();
  document.title = `${counts.failed ? `(${number(counts.failed)} failed) ` : ""}planecrypt fleet`;
  $("headline").textContent = `${number(total)} ${total === 1 ? "device" : "devices"}, ${fleet.mode} proofs`;
  fill($("tiles"), STATES.map((state) => tile(state, counts[state], total, fleet.outdated)));
  fill($("bar"), STATES.filter((state) => counts[state]).map((state) => {
    const part = element("div", { className: state });
    part.style.flexGrow = counts[state];
    return part;
  }));
  fill($("verifiers"), fleet.verifiers.map(verifierRow));
  const chosen = $("verifier").value;
  fill($("verifier"), [$("verifier").options[0], ...fleet.verifiers.map(({ name }) => element("option", { value: name }, name))]);
  $("verifier").value = chosen;
  fill($("events"), events.map((event) =>
    element("li", { title: event.cause }, badge(event.to), deviceLink(event.device, event.name), element("small", {}, time(event.at)))));
  setSignedIn(true);
}

async function loadList() {
  const listing = ++view.listing;
  const query = { search: $("search").value, verifier: $("verifier").value, state: view.state };
  const { devices, next } = await api(`devices?${new URLSearchParams({ ...query, after: view.starts.at(-1), limit: PAGE_SIZE })}`);
  if (listing !== view.listing) return;
  fill($("devices"), devices.map((device) => element("tr", {},
    element("td", {}, deviceLink(device.id, device.name)),
    element("td", {}, badge(device.state)),
    element("td", {}, time(device.since)),
    element("td", { className: "wide" }, device.verifier),
    element("td", { className: "wide", title: device.id }, code(device.id)))));
  const first = (view.starts.length - 1) * PAGE_SIZE;
  $("range").textContent = devices.length ? `${view.state || "all"} devices: ${number(first + 1)}–${number(first + devices.length)}` : "";
  $("none").hidden = devices.length > 0;
  $("back").disabled = view.starts.length === 1;
  $("next").disabled = next === null;
  view.next = next;
}

function restartList() {
  view.starts = [0];
  attempt(loadList);
}

async function loadDevice() {
  const { device, history } = await api(`devices/${view.device}`);
  if (device.id !== view.device) return;
  const facts = [
    ["State", badge(device.state), device.outdated ? " with the previous measurement" : ""],
    ["Since", time(device.since)],
    ["Last round", device.checked ? time(device.checked) : "never"],
    device.expires && ["Trust expires", time(device.expires)],
    ["Key", !device.enrolled ? "none" : device.key_waiting ? "in use; a new one is waiting" : "in use"],
    ["Verifier", device.verifier],
    ["Id", code(device.id)],
    device.mac && ["Address", code(device.mac)],
    ["Expected", code(device.measurement)],
    device.previous && ["Also allowed", code(device.previous), ", ends ", time(device.previous_until)],
  ];
  $("name").textContent = device.name;
  $("attest-one").disabled = !device.enrolled;
  fill($("facts"), facts.filter(Boolean).flatMap(([term, ...value]) => [element("dt", {}, term), element("dd", {}, ...value)]));
  fill($("history"), history.map((event) =>
    element("li", {}, badge(event.to), element("span", {}, event.cause), element("small", {}, time(event.at)))));
}

async function openDevice(id) {
  view.device = id;
  await loadDevice();
  $("ordered").textContent = "";
  $("detail").showModal();
}

const refresh = () => attempt(() => Promise.all([loadSummary(), loadList(), $("detail").open && loadDevice()]));

async function keepRefreshing() {
  if (sessionStorage.token && !document.hidden) await refresh();
  setTimeout(keepRefreshing, REFRESH_MS);
}

let typing;
$("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(restartList, TYPING_MS);
};
$("verifier").onchange = restartList;
$("next").onclick = () => {
  if (view.starts.at(-1) !== view.next) view.starts.push(view.next);
  attempt(loadList);
};
$("back").onclick = () => {
  if (view.starts.length > 1) view.starts.pop();
  attempt(loadList);
};
$("close").onclick = () => $("detail").close();
$("attest-one").onclick = () => attempt(async () => {
  await api("rounds", { device: view.device });
  $("ordered").textContent = "A round has been ordered.";
});
$("attest-all").onclick = () => attempt(async () => {
  await api("rounds", {});
  $("headline").append(". A round has been ordered.");
});
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = encodeURIComponent($("token").value.trim());
  $("token").value = "";
  refresh();
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  $("search").focus();
};

if (!sessionStorage.token) setSignedIn(false);
keepRefreshing();
