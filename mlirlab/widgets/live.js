// The browser's half of every live view; live.py describes the whole. A view's own `mount(view)` may use:
//
//   view.root                       the element around the view; listen for events here
//   view.onDraw(callback)           calls it now, and after each drawing
//   view.set(control, value)        works the control of that name, as the user would
//   view.ask(question, value)       a promise of Python's `answer`; the view waits for it
//   view.askQuietly(question, value)   the same for work in the background, which the view does not wait for
//   view.save(html)                 what a saved notebook shows, until the next drawing

const PATIENCE = 250; // milliseconds before a view says that it is waiting
const PLAY_INTERVAL = 350;
const WAITING = "Waiting for the Jupyter kernel. If it has been restarted, run this cell again.";

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Requests go one at a time, so an answer always belongs to the first in the queue.
class Requests {
  constructor(model, onChange) {
    this.model = model;
    this.onChange = onChange;
    this.queue = [];
    this.prefix = Math.random().toString(36).slice(2); // one widget may be shown twice
    this.count = 0;
  }

  get isWaiting() {
    return this.queue.some((request) => !request.isQuiet);
  }

  add(message, { isQuiet = false, replacesLast = false } = {}) {
    return new Promise((resolve) => {
      const isLastUnsent = this.queue.length > 1;
      if (replacesLast && isLastUnsent && this.queue.at(-1).message.control === message.control) this.queue.pop();
      this.queue.push({ message: { ...message, request: `${this.prefix}-${this.count++}` }, isQuiet, resolve });
      this.onChange();
      if (this.queue.length === 1) this.sendFirst();
    });
  }

  // Returns the request that `id` names, if it is ours.
  finish(id) {
    if (this.queue[0]?.message.request !== id) return undefined;
    const finished = this.queue.shift();
    this.onChange();
    if (this.queue.length > 0) this.sendFirst();
    return finished;
  }

  sendFirst() {
    try {
      this.model.send(this.queue[0].message);
    } catch (error) {
      console.warn("mlirlab: the Jupyter kernel is gone", error); // the view goes on saying that it waits
    }
  }
}

class View {
  constructor(model) {
    this.model = model;
    this.problem = element("div", { className: "mlirlab ml-problem", role: "alert" });
    this.content = element("div", { className: "ml-content" });
    this.status = element("div", { className: "ml-status", role: "status" });
    this.root = element("div", { className: "ml-live", tabIndex: -1 }, this.status, this.problem, this.content);
    this.requests = new Requests(model, () => this.showWaiting());
    this.drawCallbacks = [];
    this.playing = null; // the name of the slider that plays
  }

  onDraw(callback) {
    this.drawCallbacks.push(callback);
    callback();
  }

  set(control, value, options) {
    this.requests.add({ control, value }, options);
  }

  ask(question, value) {
    return this.requests.add({ question, value });
  }

  askQuietly(question, value) {
    return this.requests.add({ question, value }, { isQuiet: true });
  }

  // Our JupyterLab extension listens for this, and writes the HTML into the cell's output.
  save(html) {
    this.savedHtml = html;
    this.root.dispatchEvent(new CustomEvent("mlirlab-save", { bubbles: true, detail: html }));
  }

  receiveAnswer({ request, answer, problem }) {
    const finished = this.requests.finish(request);
    if (!finished) return;
    if (problem) this.problem.innerHTML = problem;
    else finished.resolve(answer);
  }

  draw() {
    const { html = "", saved, request, problem = "" } = this.model.get("frame");
    const hadFocus = this.root.contains(document.activeElement);
    this.requests.finish(request);
    this.problem.innerHTML = problem;
    patch(this.content, html);
    if (!this.requests.isWaiting) showDrawnValues(this.content);
    if (hadFocus && !this.root.contains(document.activeElement)) this.root.focus({ preventScroll: true });
    if (problem) this.playing = null;
    this.showPlaying();
    this.reveal();
    if (saved) this.save(saved);
    for (const callback of this.drawCallbacks) callback();
  }

  showWaiting() {
    const { isWaiting } = this.requests;
    this.root.ariaBusy = String(isWaiting);
    const show = () => {
      this.root.classList.toggle("ml-waiting", isWaiting);
      this.status.textContent = isWaiting ? WAITING : "";
      // The top of a tall view may be out of sight, so the note goes on the panel that has the controls.
      const panel = isWaiting ? this.content.querySelector(".mlirlab:has(.ml-control)") : null;
      this.status.style.marginTop = `${panel?.offsetTop ?? 0}px`;
    };
    if (isWaiting) {
      this.waitTimer ??= setTimeout(show, PATIENCE);
    } else {
      clearTimeout(this.waitTimer);
      this.waitTimer = undefined;
      show();
    }
  }

  reveal() {
    const target = this.content.querySelector("[data-reveal]");
    if (!target?.offsetParent || target.textContent === this.revealed) return;
    this.revealed = target.textContent;
    let box = target.parentElement;
    while (box !== this.root && box.scrollHeight <= box.clientHeight + 1) box = box.parentElement;
    const offset = target.getBoundingClientRect().top - box.getBoundingClientRect().top;
    const isInSight = offset >= 0 && offset + target.offsetHeight <= box.clientHeight;
    if (!isInSight) box.scrollTop += offset - box.clientHeight / 3;
  }

  // Returns whether the slider could move.
  step(slider, by) {
    const before = slider.value;
    slider.valueAsNumber += by;
    if (slider.value === before) return false;
    this.set(slider.dataset.control, slider.value, { replacesLast: true });
    return true;
  }

  togglePlay(slider) {
    clearInterval(this.playTimer);
    this.playing = this.playing === slider.dataset.control ? null : slider.dataset.control;
    this.showPlaying();
    if (!this.playing) return;
    if (slider.value === slider.max) this.step(slider, slider.min - slider.max);
    this.playTimer = setInterval(() => {
      if (this.requests.isWaiting) return;
      if (this.playing && slider.isConnected && this.step(slider, 1)) return;
      clearInterval(this.playTimer);
      this.playing = null;
      this.showPlaying();
    }, PLAY_INTERVAL);
  }

  showPlaying() {
    for (const button of this.content.querySelectorAll("[data-play]")) {
      const label = sliderBeside(button).dataset.control === this.playing ? "Pause" : "Play";
      button.firstChild.nodeValue = label;
    }
  }
}

function sliderBeside(button) {
  return button.closest(".ml-player").querySelector("input");
}

// A field that the user has touched no longer follows its attributes by itself.
function showDrawnValues(content) {
  for (const field of content.querySelectorAll("input[data-control], select[data-control]")) {
    if (field.nodeName === "SELECT") field.selectedIndex = [...field.options].findIndex((one) => one.defaultSelected);
    else if (field.type === "checkbox") field.checked = field.defaultChecked;
    else if (field.type === "range" || field !== document.activeElement) field.value = field.defaultValue;
  }
}

function listenToControls(view) {
  const { root } = view;
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button, [role=button]");
    if (!button || button.ariaDisabled === "true") return;
    const { control, value, by, play } = button.dataset;
    if (control) view.set(control, value);
    else if (by) view.step(sliderBeside(button), Number(by));
    else if (play !== undefined) view.togglePlay(sliderBeside(button));
  });
  root.addEventListener("input", ({ target }) => {
    const { control } = target.dataset;
    if (!control || target.type === "text") return;
    view.set(control, target.type === "checkbox" ? target.checked : target.value, { replacesLast: true });
  });
  // Enter in a changed text raises both "keydown" and "change", and must count once.
  const lastEntered = new WeakMap();
  root.addEventListener("change", ({ target }) => {
    if (!target.matches("[type=text][data-control]") || lastEntered.get(target) === target.value) return;
    view.set(target.dataset.control, target.value);
  });
  root.addEventListener("focusin", ({ target }) => lastEntered.delete(target));
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Enter" && target.matches("[type=text][data-control]")) {
      lastEntered.set(target, target.value);
      view.set(target.dataset.control, target.value);
    } else if (["Enter", " "].includes(key) && target.matches("[role=button]")) {
      target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    } else if (["ArrowLeft", "ArrowRight"].includes(key) && target.matches("[role=tab][data-control]")) {
      const tabs = [...target.parentElement.children];
      const by = key === "ArrowLeft" ? -1 : 1;
      const next = tabs.at((tabs.indexOf(target) + by) % tabs.length);
      next.focus();
      next.click();
    } else {
      return;
    }
    event.preventDefault();
  });
}

// In a notebook, plain letters are commands: "d d" deletes the cell. Only the key that saves is let through.
// JupyterLab hears a key on its way back up. Notebook 7 does on its way down, unless its target has this attribute.
function keepKeysInside(root, signal) {
  const suppress = "data-lm-suppress-shortcuts";
  const isSave = ({ ctrlKey, metaKey, key }) => (ctrlKey || metaKey) && key === "s";
  function mark(event) {
    if (!isSave(event) && root.contains(event.target)) event.target.setAttribute(suppress, "");
  }
  window.addEventListener("keydown", mark, { capture: true, signal });
  root.addEventListener("keydown", (event) => {
    event.target.removeAttribute(suppress);
    if (!isSave(event)) event.stopPropagation();
  });
}

function render({ model, el }) {
  const view = new View(model);
  el.append(view.root);
  const removal = new AbortController();
  keepKeysInside(view.root, removal.signal);
  listenToControls(view);
  model.on("change:frame", () => view.draw());
  model.on("msg:custom", (message) => view.receiveAnswer(message));
  view.draw();
  // Until it is on the page, nothing can scroll and nobody hears its events.
  const resizes = new ResizeObserver(() => {
    view.reveal();
    if (view.savedHtml) view.save(view.savedHtml);
  });
  resizes.observe(view.root);
  if (typeof mount === "function") mount(view);
  return () => {
    removal.abort();
    resizes.disconnect();
    clearInterval(view.playTimer);
  };
}

export default { render };
