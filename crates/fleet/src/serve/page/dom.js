// Builds the document and keeps it up to date. Everything from the server enters it as text.

export const $ = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const badge = (state) => element("span", { class: `state ${state}` }, state);
export const code = (text) => element("code", {}, text);
export const small = (...children) => element("small", {}, ...children);

// Gives `parent` these children by editing the ones that it has, so that a refresh takes no focus,
// selection or click. A child is matched by its `data-key`, or else by its place.
export function fill(parent, children) {
  const keyed = (nodes) => new Map(nodes.map((node, i) => [`${node.nodeName} ${node.dataset?.key ?? i}`, node]));
  const present = keyed([...parent.childNodes]);
  const wanted = keyed(children.map((child) => (child instanceof Node ? child : new Text(child))));
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  [...wanted].forEach(([key, model], i) => {
    const node = present.get(key) ?? model;
    if (!node.isEqualNode(model)) edit(node, model);
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

function edit(node, model) {
  if (node instanceof Text) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) {
    // The content security policy allows a style only by way of this property.
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  fill(node, [...model.childNodes]);
}

// Shows `children` in `parent`, or hides it if there are none.
export function say(parent, ...children) {
  fill(parent, children);
  parent.hidden = children.length === 0;
}

// How far the controller's clock is ahead of the browser's.
let skew = 0;

export function setClock(now) {
  skew = now - Date.now();
}

function distance(millis) {
  const ahead = (millis - Date.now() - skew) / 1000;
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => Math.abs(ahead) >= size) ?? [1, "s"];
  const span = `${Math.floor(Math.abs(ahead) / size)} ${unit}`;
  return ahead >= 1 ? `in ${span}` : `${span} ago`;
}

export function time(millis) {
  const datetime = new Date(millis).toISOString();
  const [day, hour] = [datetime.slice(0, 10), `${datetime.slice(11, 19)} UTC`].map((text) => element("span", {}, text));
  // A screen reader must not read an alert out again at every tick.
  const relative = element("span", { "aria-live": "off" }, `(${distance(millis)})`);
  return element("time", { datetime }, day, " ", hour, " ", relative);
}

// Keeps each "in 21 s" true, whether or not the controller answers.
export function tickTimes() {
  for (const node of document.querySelectorAll("time")) {
    fill(node.lastChild, [`(${distance(Date.parse(node.dateTime))})`]);
  }
}
