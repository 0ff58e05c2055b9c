// A page's state is in its address, as `#/path?name=value`, so a reload, Back or a link shows the same.

export function here() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { path, parameters: new URLSearchParams(search) };
}

// `changes` replace what `start` has. An array repeats its name, and an empty value removes it.
export function query(changes, start = "") {
  const parameters = new URLSearchParams(start);
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const each of value ? [value].flat() : []) parameters.append(name, each);
  }
  return parameters;
}

export function address(path, changes = {}, start = "") {
  const search = String(query(changes, start));
  return `#${path || "/"}${search && "?"}${search}`;
}

export function go(to) {
  if (to !== location.hash) history.pushState(null, "", to);
  dispatchEvent(new Event("hashchange"));
}

// Stays on the page, and adds a step for Back.
export const change = (changes) => go(address(here().path, changes, here().parameters));

// Records what the page shows already.
export const record = (parameters) => history.replaceState(history.state, "", address(here().path, parameters));
