// The buttons that turn pages. The address has the page's cursor, and the tab remembers which came before it.

import { change, here } from "./address.js";
import { h } from "./dom.js";

export function pager(region, next, status) {
  const { path, parameters } = here();
  const cursor = parameters.get("cursor") ?? "";
  const before = (it) => `before ${path} ${it}`;
  if (next) sessionStorage.setItem(before(next), cursor);
  const previous = cursor ? sessionStorage.getItem(before(cursor)) : null;

  // A button that is `disabled` would lose the focus on the last page.
  const turn = (words, to) => {
    const onclick = () => {
      if (to === null) return;
      change({ cursor: to });
      if (region.getBoundingClientRect().top < 0) region.scrollIntoView();
    };
    return h("button", { type: "button", "aria-disabled": String(to === null), onclick }, words);
  };
  const buttons = (cursor || next) && [turn("First", cursor ? "" : null), turn("Previous", previous), turn("Next", next)];
  return h("p", { class: "tools", "data-key": "pager" }, buttons, status && h("span", { role: "status" }, status));
}
