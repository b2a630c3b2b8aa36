// What the page shows is in its address, so that Back, reload and a copied link work.

const FIELDS = ["search", "state", "verifier", "after", "device"];

export function here() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(FIELDS.map((field) => [field, query.get(field) ?? ""]));
}

// The present address with these fields changed. An empty one is left out.
export function link(changes) {
  const query = new URLSearchParams(Object.entries({ ...here(), ...changes }).filter(([, value]) => value));
  return query.size ? `?${query}` : ".";
}

export function go(address, { replace = false } = {}) {
  if (new URL(address, location).href === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("popstate"));
}

// A click with a modifier is left to the browser, which opens another tab.
document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
