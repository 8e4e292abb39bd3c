// The controls above a graph. The picture itself comes from views/graph.py.

const ZOOM_STEP = 1.3;

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function render({ model, el }) {
  const page = element("div");
  const picture = () => page.querySelector("img");

  function zoomTo(width) {
    const image = picture();
    if (!image) return;
    const box = image.parentElement;
    const ratio = Math.min(Math.max(width(image, box), 80), 4 * image.naturalWidth) / image.width;
    const [x, y] = [box.scrollLeft + box.clientWidth / 2, box.scrollTop + box.clientHeight / 2];
    image.style.width = `${image.width * ratio}px`;
    box.scrollTo(x * ratio - box.clientWidth / 2, y * ratio - box.clientHeight / 2);
  }

  function button(text, title, width) {
    const made = element("button", { title, className: "jupyter-button", onclick: () => zoomTo(width) }, text);
    made.style.cssText = "width:auto;padding:0 12px;height:26px";
    return made;
  }

  function send(name, value) {
    model.set(name, value);
    model.save_changes();
  }

  const names = element("datalist", { id: `mlirlab-names-${Math.random().toString(36).slice(2)}` });
  names.append(...model.get("names").map((value) => element("option", { value })));
  const focus = element("input", { value: model.get("focused"), placeholder: "a value, as in %3", size: 16 });
  focus.setAttribute("list", names.id);
  focus.style.cssText =
    "color:inherit;background:var(--jp-layout-color1);border:1px solid var(--jp-border-color1);padding:3px 6px";
  focus.onchange = () => send("focused", focus.value.trim());
  const collapse = element("input", { type: "checkbox", checked: model.get("collapse") });
  collapse.onchange = () => send("collapse", collapse.checked);

  const fit = (image, box) => Math.min(box.clientWidth, (880 * image.width) / image.height, image.naturalWidth);
  const bar = element(
    "div",
    {},
    button("−", "Zoom out", (image) => image.width / ZOOM_STEP),
    button("+", "Zoom in", (image) => image.width * ZOOM_STEP),
    button("Fit", "Show the whole graph", fit),
    element("label", { hidden: !model.get("can_collapse") }, collapse, " One node per kernel"),
    element("label", {}, "Focus on ", focus, names),
  );
  bar.style.cssText = "display:flex;gap:10px;align-items:center;font-size:13px;color:var(--jp-ui-font-color1)";

  function draw() {
    page.innerHTML = model.get("page");
    const image = picture();
    if (!image) return;
    image.draggable = false;
    image.style.cursor = "grab";
    image.onpointermove = (event) => event.buttons && image.parentElement.scrollBy(-event.movementX, -event.movementY);
  }

  model.on("change:page", draw);
  draw();
  el.append(bar, page);
}

export default { render };
