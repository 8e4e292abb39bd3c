// Zooms and pans a graph, and picks its nodes. The picture itself comes from views/graph.py.

const NATURAL_SCALE = 4 / 3; // pixels to a point
const LARGEST_SCALE = 4;
const ZOOM_STEP = 1.6;
const TALLEST = 480; // pixels
const DRAG_THRESHOLD = 4;
const REST = 150; // milliseconds without a move, after which the saved form follows

// Which point of the picture is in the middle of the canvas, and how large it is drawn.
class Camera {
  constructor(canvas, onMove) {
    this.canvas = canvas;
    this.onMove = onMove;
    this.svg = canvas.querySelector("svg");
    const { width, height } = this.svg.viewBox.baseVal;
    this.picture = { width, height };
    this.isFitted = true;
    canvas.style.height = `${Math.min(TALLEST, height * NATURAL_SCALE)}px`;
    new ResizeObserver(() => this.show()).observe(canvas);
  }

  get fittedScale() {
    const { clientWidth, clientHeight } = this.canvas;
    return Math.min(NATURAL_SCALE, clientWidth / this.picture.width, clientHeight / this.picture.height);
  }

  show() {
    if (!this.canvas.clientWidth) return;
    if (this.isFitted) this.scale = this.fittedScale;
    const width = this.canvas.clientWidth / this.scale;
    const height = this.canvas.clientHeight / this.scale;
    if (this.isFitted) {
      this.x = this.picture.width / 2;
      this.y = this.picture.height / 2;
    }
    this.window = [this.x - width / 2, this.y - height / 2, width, height];
    this.svg.setAttribute("viewBox", this.window.join(" "));
  }

  // By so many pixels. Some of the picture always stays in sight.
  pan(right, down) {
    const within = (position, size) => Math.max(0, Math.min(position, size));
    this.x = within(this.x + right / this.scale, this.picture.width);
    this.y = within(this.y + down / this.scale, this.picture.height);
    this.moved();
  }

  // The point under the pointer stays where it is.
  zoomTo(scale, pointer) {
    const { right, down } = pointer ? this.fromMiddle(pointer.clientX, pointer.clientY) : { right: 0, down: 0 };
    const before = this.scale;
    this.scale = Math.min(scale, LARGEST_SCALE);
    this.isFitted = this.scale <= this.fittedScale * 1.001;
    const growth = this.scale / before - 1;
    this.pan(right * growth, down * growth);
  }

  fit() {
    this.isFitted = true;
    this.moved();
  }

  bringIntoSight(node) {
    const { left, top, width, height } = node.getBoundingClientRect();
    const { right, down } = this.fromMiddle(left + width / 2, top + height / 2);
    const isOutside =
      2 * Math.abs(right) + width > this.canvas.clientWidth || 2 * Math.abs(down) + height > this.canvas.clientHeight;
    if (isOutside) this.pan(right, down);
  }

  // So that its words can be read.
  approach(node) {
    if (this.scale < NATURAL_SCALE * 0.7) {
      const { left, top, width, height } = node.getBoundingClientRect();
      this.zoomTo(NATURAL_SCALE * 0.85, { clientX: left + width / 2, clientY: top + height / 2 });
    }
    this.bringIntoSight(node);
  }

  fromMiddle(clientX, clientY) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    return { right: clientX - left - width / 2, down: clientY - top - height / 2 };
  }

  moved() {
    this.show();
    this.onMove(this.isFitted ? null : this.window);
  }
}

// Graphviz gives each node its name, such as "n7", as a title. The browser would show that as a tooltip.
function takeNodes(canvas) {
  const nodes = [...canvas.querySelectorAll(".node")];
  for (const node of nodes) node.dataset.number = node.querySelector("title").textContent.slice(1);
  for (const title of canvas.querySelectorAll("title")) title.remove();
  return nodes.sort((a, b) => a.dataset.number - b.dataset.number);
}

function markOnly(nodes, marked, className) {
  for (const node of nodes) node.classList.toggle(className, node === marked);
}

function listenToPointer(canvas, camera, pick) {
  let last = null;
  let distance = 0;
  canvas.onpointerdown = (event) => {
    last = event;
    distance = 0;
  };
  canvas.onpointermove = (event) => {
    if (!last || event.buttons !== 1) return;
    const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
    last = event;
    distance += Math.hypot(right, down);
    if (distance <= DRAG_THRESHOLD) return;
    canvas.setPointerCapture(event.pointerId);
    camera.pan(right, down);
  };
  canvas.onclick = (event) => {
    last = null;
    if (distance > DRAG_THRESHOLD) return;
    const node = event.target.closest(".node");
    if (event.shiftKey) camera.zoomTo(camera.scale / ZOOM_STEP, event);
    else if (node) pick(node);
    else camera.zoomTo(Math.max(camera.scale * ZOOM_STEP, NATURAL_SCALE / 2), event);
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the notebook
    event.preventDefault();
    camera.zoomTo(camera.scale * Math.exp(-event.deltaY / 300), event);
  };
}

function zoom(camera, way) {
  if (way === "fit") camera.fit();
  else camera.zoomTo(way === "in" ? camera.scale * ZOOM_STEP : camera.scale / ZOOM_STEP);
}

function listenToKeys(canvas, camera, nodes, pick) {
  const zooms = { "+": "in", "=": "in", "-": "out", 0: "fit" };
  const steps = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    const cursor = canvas.querySelector(".ml-cursor");
    if (event.key in zooms) {
      zoom(camera, zooms[event.key]);
    } else if (event.key in steps && cursor) {
      const next = nodes.at((nodes.indexOf(cursor) + steps[event.key]) % nodes.length);
      markOnly(nodes, next, "ml-cursor");
      camera.approach(next);
    } else if (["Enter", " "].includes(event.key) && cursor) {
      pick(cursor);
    } else {
      return;
    }
    event.preventDefault();
  };
}

function mount(view) {
  let camera = null;
  let restTimer;

  function saveSoon(window) {
    clearTimeout(restTimer);
    restTimer = setTimeout(async () => view.save(await view.askQuietly("window", window)), REST);
  }

  view.root.addEventListener("click", ({ target }) => {
    if (target.dataset.zoom && camera) zoom(camera, target.dataset.zoom);
  });
  view.onDraw(() => {
    const canvas = view.root.querySelector(".ml-graph");
    if (!canvas || canvas === camera?.canvas) return;
    clearTimeout(restTimer);
    camera = new Camera(canvas, saveSoon);
    const nodes = takeNodes(canvas);
    markOnly(nodes, nodes[0], "ml-cursor");

    function pick(node) {
      markOnly(nodes, node, "ml-picked");
      markOnly(nodes, node, "ml-cursor");
      camera.approach(node);
      view.set("node", node.dataset.number);
    }

    listenToPointer(canvas, camera, pick);
    listenToKeys(canvas, camera, nodes, pick);
  });
}
