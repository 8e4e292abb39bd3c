// The pass viewer's controls. Python draws every page; this chooses which one to show.
// Text from the log is set through textContent, or arrives in HTML that Python has escaped.

const SKELETON = `
<div class="ml-top">
  <b class="ml-title"></b><span class="ml-facts"></span>
  <button class="ml-run-check ml-live" title="Run every snapshot on random inputs, and compare the answers">Check answers</button>
</div>
<details class="ml-check" hidden><summary></summary><div></div></details>
<div class="ml-timeline">
  <button class="ml-previous" aria-label="Previous pass" title="Previous pass (←)">‹</button>
  <div class="ml-track">
    <div class="ml-chart" title="The share of the ops that each dialect has"></div>
    <div class="ml-marks"></div><div class="ml-cursor"></div>
    <input class="ml-slider" type="range" min="0" step="1" aria-label="Snapshot">
  </div>
  <button class="ml-next" aria-label="Next pass" title="Next pass (→)">›</button>
  <div class="ml-legend"></div>
</div>
<div class="ml-body">
  <div class="ml-side">
    <input class="ml-search" type="search" placeholder="Search passes and changes" aria-label="Search">
    <select class="ml-function" aria-label="Function"></select>
    <div class="ml-list" role="listbox" aria-label="Passes" tabindex="0"></div>
    <label class="ml-idle"><input type="checkbox"> <span></span></label>
  </div>
  <div class="ml-main">
    <div class="ml-tools">
      <span class="ml-tabs ml-live" role="tablist">
        <button value="diff">Changes</button><button value="text">Program</button>
        <button value="ops">Ops</button><button value="graph">Graph</button>
      </span>
      <select class="ml-against ml-live" aria-label="Compare with"></select>
      <span class="ml-layouts"><button value="split">Side by side</button><button value="unified">Unified</button></span>
    </div>
    <div class="ml-page" tabindex="0"></div>
  </div>
</div>`;

const SIGNS = { same: "✓", different: "✗", "not runnable": "–" };

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}

function* textRanges(line, query) {
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  const start = line.textContent.toLowerCase().indexOf(query);
  for (let offset = 0, node; (node = walker.nextNode()); offset += node.length) {
    const [from, to] = [Math.max(start - offset, 0), Math.min(start + query.length - offset, node.length)];
    if (from < to) yield new StaticRange({ startContainer: node, startOffset: from, endContainer: node, endOffset: to });
  }
}

class Viewer {
  constructor(model, parent) {
    this.model = model;
    this.root = element("div", "ml-viewer mathjax_ignore tex2jax_ignore");
    this.root.innerHTML = SKELETON;
    this.root.classList.toggle("ml-saved", !model.get("live"));
    this.root.dataset.lmSuppressShortcuts = true; // or JupyterLab takes the arrow keys
    parent.append(this.root);
    this.part("title").textContent = model.get("title");
    this.part("slider").max = model.get("count") - 1;
    this.root.style.setProperty("--count", model.get("count"));
    this.setLayout(innerWidth < 900 ? "unified" : "split");
    this.listen();
    const updates = {
      passes: this.showPasses, chart: this.showChart, check: this.showCheck, progress: this.showProgress,
      page: this.showPage, index: this.showIndex, hits: this.filter, function: this.filter, tab: this.showTab,
      against: this.showAgainst,
    };
    for (const [key, update] of Object.entries(updates)) {
      model.on(`change:${key}`, () => update.call(this));
      if (update !== this.filter) update.call(this);
    }
  }

  part(name) {
    return this.root.querySelector(`.ml-${name}`);
  }

  set(changes) {
    for (const [key, value] of Object.entries(changes)) this.model.set(key, value);
    this.model.save_changes();
  }

  listen() {
    const on = (name, event, handler) => this.part(name).addEventListener(event, ({ target }) => handler(target));
    on("previous", "click", () => this.step(-1));
    on("next", "click", () => this.step(1));
    on("slider", "input", ({ value }) => this.slide(Number(value)));
    on("list", "click", (target) => this.go(target.closest(".ml-pass")?.index));
    on("idle", "change", () => this.filter());
    on("search", "input", ({ value }) => this.set({ query: value.trim() }));
    on("function", "change", ({ value }) => this.set({ function: value }));
    on("against", "change", ({ value }) => this.set({ against: value === "" ? null : Number(value) }));
    on("tabs", "click", ({ value }) => value && this.set({ tab: value }));
    on("layouts", "click", ({ value }) => value && this.setLayout(value));
    on("run-check", "click", () => this.model.send("check"));
    on("page", "click", (target) => target.closest("[data-everything]") && this.set({ everything: true }));
    on("page", "click", (target) => target.matches("img") && target.classList.toggle("ml-zoomed"));
    this.root.addEventListener("keydown", (event) => {
      const inPage = event.target.closest(".ml-page");
      const direction = { ArrowLeft: -1, ArrowRight: 1, ...(inPage ? {} : { ArrowUp: -1, ArrowDown: 1 }) }[event.key];
      if (event.key === "Enter" && event.target.matches(".ml-search")) this.step(event.shiftKey ? -1 : 1);
      if (!direction || event.target.matches(".ml-search, select") || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.step(direction);
    });
  }

  // Moving.

  go(index) {
    if (index !== undefined && index !== this.model.get("index")) this.set({ index, everything: false });
    else this.part("slider").value = this.model.get("index");
  }

  step(direction) {
    const index = this.model.get("index");
    this.go(direction > 0 ? this.stops.find((stop) => stop > index) : this.stops.findLast((stop) => stop < index));
  }

  slide(wanted) {
    const nearer = (a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a);
    this.go(this.stops.length ? this.stops.reduce(nearer) : undefined);
  }

  setLayout(layout) {
    this.root.dataset.layout = layout;
    press(this.part("layouts"), layout);
  }

  // The list of passes.

  showPasses() {
    const [passes, count, list] = [this.model.get("passes"), this.model.get("count"), this.part("list")];
    const against = this.part("against");
    if (!against.length) against.append(new Option("Compare with: last version", ""));
    for (let index = list.children.length; index < passes.length; index++) {
      list.append(this.passRow(passes[index], index));
      against.append(new Option(`Compare with: ${index} ${passes[index].name}`, index));
    }
    const functions = [...new Set(passes.flatMap((pass) => pass.functions))];
    const chooser = this.part("function");
    if (!chooser.length) chooser.append(new Option("All functions", ""));
    chooser.append(...functions.slice(chooser.length - 1).map((name) => new Option(name, name)));
    const changed = passes.filter((pass) => pass.functions.length && !pass.first).length;
    const reading = passes.length < count ? ` · reading ${Math.floor((100 * passes.length) / count)}%` : "";
    this.part("facts").textContent = `${count.toLocaleString()} snapshots · ${changed} with changes${reading}`;
    this.showMarks();
    this.filter();
    if (!this.model.get("chart").html) this.model.send("more");
  }

  passRow(pass, index) {
    const counts = pass.first
      ? [element("span", "ml-muted", `${pass.added} lines`)]
      : pass.functions.length
        ? [element("span", "ml-plus", `+${pass.added}`), " ", element("span", "ml-minus", `−${pass.removed}`)]
        : [];
    const alerts = pass.alerts.map((alert) => element("span", "ml-alert", alert));
    const scope = pass.scope || pass.functions.join(", ") || "module";
    const row = element(
      "div", `ml-pass${pass.functions.length ? "" : " ml-unchanged"}`,
      element("span", "ml-index", index), element("span", "ml-name", pass.name), element("span", "ml-mark"),
      element("span", "ml-scope", ...alerts, scope), element("span", "ml-counts", ...counts),
    );
    return Object.assign(row, { index, title: `${pass.name}\n${scope}`, role: "option" });
  }

  filter() {
    const [passes, name, query] = ["passes", "function", "query"].map((key) => this.model.get(key));
    const hits = new Set(this.model.get("hits"));
    const showsIdle = this.part("idle input").checked;
    const isIdle = (pass, index) => !pass.functions.length && !pass.alerts.length && index !== this.model.get("check").divergence;
    const isWanted = (pass, index) =>
      (!query || hits.has(index)) && (!name || pass.functions.includes(name) || pass.scope === name);
    const wanted = passes.flatMap((pass, index) => (isWanted(pass, index) ? [index] : []));
    this.stops = wanted.filter((index) => showsIdle || !isIdle(passes[index], index));
    const shown = new Set(this.stops);
    for (const row of this.part("list").children) row.hidden = !shown.has(row.index);
    const idle = wanted.filter((index) => isIdle(passes[index], index)).length;
    this.part("idle span").textContent = `Show ${idle} that changed nothing`;
    this.part("idle").hidden = !idle;
    this.part("list").classList.toggle("ml-empty", !shown.size);
    this.part("function").value = name;
    if (!query && !name && passes.length < this.model.get("count")) {
      for (let index = passes.length; index < this.model.get("count"); index++) this.stops.push(index);
    }
    const choice = `${name}\n${query}`;
    if (choice !== (this.choice ?? choice) && shown.size && !shown.has(this.model.get("index"))) this.go(this.stops[0]);
    if (choice !== this.choice) this.markPage();
    this.choice = choice;
    this.showIndex(false);
  }

  showIndex(reveal = true) {
    const [index, list] = [this.model.get("index"), this.part("list")];
    this.part("slider").value = index;
    this.root.style.setProperty("--index", index);
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = list.children[index];
    row?.setAttribute("aria-selected", true);
    if (row && reveal) {
      requestAnimationFrame(() => {
        const lowest = row.offsetTop + 2 * row.offsetHeight - list.clientHeight;
        if (!row.hidden) list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop - row.offsetHeight);
      });
    }
    this.part("previous").disabled = !(this.stops[0] < index);
    this.part("next").disabled = !(this.stops.at(-1) > index);
    this.showLegend();
  }

  // The timeline.

  showChart() {
    this.part("chart").innerHTML = this.model.get("chart").html ?? "";
    this.showLegend();
  }

  showLegend() {
    const index = this.model.get("index");
    const keys = (this.model.get("chart").bands ?? []).map(({ dialect, color, counts }) => {
      const swatch = element("i", "");
      swatch.style.background = color;
      return element("span", counts[index] ? "" : "ml-absent", swatch, dialect, element("b", "", counts[index]));
    });
    this.part("legend").replaceChildren(...keys);
  }

  showCheck() {
    const check = this.model.get("check");
    this.part("check").hidden = !check.headline;
    if (!check.headline) return;
    this.part("check").classList.toggle("ml-alarm", check.divergence != null);
    this.part("check summary").replaceChildren(element("b", "", check.headline), " ", element("span", "", check.tally ?? ""));
    this.part("check div").innerHTML = check.html;
    this.part("check").open = !check.marks;
    this.showMarks();
    this.filter();
  }

  showMarks() {
    const marks = this.model.get("check").marks ?? [];
    const className = (mark) => `ml-mark ml-${mark.replace(" ", "-")}`;
    this.part("marks").replaceChildren(...marks.map((mark) => element("span", className(mark))));
    marks.forEach((mark, index) => {
      const sign = this.part("list").children[index]?.querySelector(".ml-mark");
      if (sign) Object.assign(sign, { textContent: SIGNS[mark], title: mark, className: className(mark) });
    });
  }

  showProgress() {
    const progress = this.model.get("progress");
    Object.assign(this.part("run-check"), { disabled: Boolean(progress), textContent: progress || "Check answers" });
  }

  // The page.

  showTab() {
    this.root.dataset.tab = this.model.get("tab");
    press(this.part("tabs"), this.model.get("tab"));
  }

  showAgainst() {
    this.part("against").value = this.model.get("against") ?? "";
  }

  showPage() {
    const page = this.part("page");
    const top = this.model.get("everything") ? page.scrollTop : 0;
    page.innerHTML = this.model.get("page");
    page.scrollTop = top;
    this.markPage();
  }

  markPage() {
    const [page, name, query] = [this.part("page"), this.model.get("function"), this.model.get("query").toLowerCase()];
    for (const section of page.querySelectorAll(".ml-section")) section.hidden = Boolean(name) && section.dataset.label !== name;
    const lines = query ? [...page.querySelectorAll(".ml-code, pre > div")] : [];
    const found = lines.filter((line) => line.textContent.toLowerCase().includes(query));
    if (CSS.highlights) CSS.highlights.set("ml-found", new Highlight(...found.flatMap((line) => [...textRanges(line, query)])));
    for (const line of found) line.closest("details")?.setAttribute("open", "");
    const first = found.find((line) => line.offsetParent);
    if (first) page.scrollTop += first.getBoundingClientRect().top - page.getBoundingClientRect().top - page.clientHeight / 3;
  }
}

export default {
  render({ model, el }) {
    new Viewer(model, el);
  },
};
