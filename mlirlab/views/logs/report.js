// Stands in for the kernel in a saved report: it answers the viewer from the data in the page.
const { texts, pages, ...state } = JSON.parse(document.getElementById("log").textContent);
Object.assign(state, { live: false, tab: "diff", against: null, function: "", query: "", hits: [], page: "", progress: "" });
const listeners = new EventTarget();

const model = {
  get: (key) => state[key],
  set(key, value) {
    if (state[key] === value) return;
    state[key] = value;
    listeners.dispatchEvent(new Event(`change:${key}`));
  },
  on: (event, listener) => listeners.addEventListener(event, listener),
  save_changes() {},
};

async function loadPage() {
  const { index } = state;
  const bytes = Uint8Array.from(atob(pages[index]), (character) => character.charCodeAt(0));
  const html = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  if (index === state.index) model.set("page", html);
}

model.on("change:index", loadPage);
model.on("change:query", () => {
  const query = state.query.toLowerCase();
  model.set("hits", texts.flatMap((text, index) => (text.includes(query) ? [index] : [])));
});
viewer.render({ model, el: document.getElementById("viewer") });
loadPage();
