// Building elements. A string always becomes a text node, never markup.

export function h(name, attributes, ...children) {
  return fill(document.createElement(name), attributes, children);
}

export function svg(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

// Replaces what `element` holds. For a redraw, see update.js.
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((it) => it || it === 0));
  return element;
}

// Only for the server's own HTML, in which it has escaped all text. A parsed document runs nothing.
export function fromServer(html, selector) {
  return new DOMParser().parseFromString(html, "text/html").querySelector(selector);
}
