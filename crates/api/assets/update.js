// Redrawing in place. The elements that are there already stay, and so do clicks, focus, selections and scroll.

import { h } from "./dom.js";

const HANDLERS = ["onclick", "onchange", "onsubmit"];
// What the reader or a running action has set.
const KEPT = ["open", "aria-busy"];

// An element is matched by its tag and its `data-key`, which rows that come and go need.
export function update(element, ...children) {
  updateChildren(element, h("div", {}, children));
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
const drawnIn = (parent) => [...parent.childNodes].filter((node) => !node.classList?.contains("problem"));

function updateChildren(parent, model) {
  const spare = Map.groupBy(drawnIn(parent), identity);
  const nodes = [...model.childNodes].map((wanted) => {
    const old = spare.get(identity(wanted))?.shift();
    return old ? updateNode(old, wanted) : wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // A node that is moved loses the focus, so those that are in order are left alone.
  const staying = drawnIn(parent);
  for (const node of nodes) {
    if (node === staying[0]) staying.shift();
    else {
      if (node.parentNode === parent) staying.splice(staying.indexOf(node), 1);
      parent.insertBefore(node, staying[0] ?? null);
    }
  }
}

function updateNode(old, wanted) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (KEPT.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = wanted[name];
  const { value } = wanted;
  updateChildren(old, wanted);
  if (old.matches("input, select") && old.value !== value) old.value = value;
  return old;
}
