// Files that are dropped anywhere on the page, where the browser would open them in its place.

export function onDrop(signal, take) {
  const mark = (isOver) => document.body.classList.toggle("dropping", isOver);
  const listen = (name, handle) =>
    addEventListener(name, (event) => event.dataTransfer?.types.includes("Files") && handle(event), { signal });
  listen("dragover", (event) => {
    event.preventDefault();
    mark(true);
  });
  listen("dragleave", () => mark(false));
  listen("drop", (event) => {
    event.preventDefault();
    mark(false);
    if (event.dataTransfer.files.length) take([...event.dataTransfer.files], event.target);
  });
}
