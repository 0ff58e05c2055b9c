// The scroll and the focused link of each entry of the history. The browser would restore them before the page has its data.

let entry;

function save() {
  const link = document.activeElement?.closest("main a")?.getAttribute("href");
  if (entry) sessionStorage.setItem(entry, JSON.stringify({ top: scrollY, link }));
}

// Call it when the address has changed, and what it returns when the page is drawn.
export function changeEntry() {
  save();
  if (!history.state?.entry) history.replaceState({ entry: `place ${Math.random()}` }, "");
  const entered = (entry = history.state.entry);
  const place = JSON.parse(sessionStorage.getItem(entered));
  return () => {
    if (!place || entry !== entered) return;
    const links = [...document.querySelectorAll("main a")];
    links.find((it) => it.getAttribute("href") === place.link)?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  };
}

history.scrollRestoration = "manual";
addEventListener("pagehide", save);
