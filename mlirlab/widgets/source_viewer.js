// Picks a line of Python from either side, and scrolls each side to what is marked. The rows come from views/source.py.

function isInSight(row, box) {
  const offset = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
  return offset >= 0 && offset + row.offsetHeight <= box.clientHeight;
}

function showMarked(box) {
  const marked = [...box.querySelectorAll("[data-marked]")];
  if (marked.length === 0 || marked.some((row) => isInSight(row, box))) return;
  box.scrollTop += marked[0].getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 5;
}

function mount(view) {
  let picked = "";
  view.root.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-line]")?.dataset.line;
    if (line === undefined) return;
    picked = line === picked ? "" : line; // a second click brings the colours back
    view.set("line", picked);
  });
  view.onDraw(() => view.root.querySelectorAll("pre").forEach(showMarked));
}
