// Stands in for the Jupyter kernel in a saved report: it answers the viewer from the data in the page.

const report = JSON.parse(document.getElementById("log").textContent);

function unpack(part) {
  const bytes = Uint8Array.from(atob(report.parts[part]), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function frameOf(selection) {
  const query = selection.query.toLowerCase();
  const hits = query ? report.texts.flatMap((text, index) => (text.includes(query) ? [index] : [])) : [];
  const parts = report.pages[selection.snapshot][selection.tab];
  const body = element("div", { innerHTML: (await Promise.all(parts.map(unpack))).join("") });
  body.dataset.key = `${selection.snapshot} ${selection.tab} ${selection.function}`;
  for (const section of body.querySelectorAll(".ml-section")) {
    section.hidden = !["", section.dataset.label].includes(selection.function);
  }
  const frame = element("div", { innerHTML: report.frame });
  const page = frame.querySelector(".ml-page");
  page.dataset.state = JSON.stringify({ ...report.state, selection, hits });
  page.append(body);
  return frame.innerHTML;
}

const standIn = {
  frame: { html: await frameOf(report.state.selection) },
  listeners: {},
  get: () => standIn.frame,
  on: (event, listener) => (standIn.listeners[event] = listener),
  async send({ value, request }) {
    standIn.frame = { html: await frameOf(JSON.parse(value)), request };
    standIn.listeners["change:frame"]();
  },
};

if (matchMedia("(prefers-color-scheme: dark)").matches) document.documentElement.setAttribute("theme", "dark");
document.getElementById("fallback").remove();
render({ model: standIn, el: document.getElementById("viewer") });
