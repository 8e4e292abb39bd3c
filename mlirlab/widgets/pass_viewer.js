// The pass viewer's list, timeline and keys. views/logs/viewer.py has their markup, and Python draws every page.
// Text from the log is set as text, or arrives in HTML that Python has escaped.

const CHARACTER_WIDTH = 7.25; // pixels
const FEWEST_COLUMNS = 44;
const MOST_COLUMNS = 120;
const READING_INTERVAL = 1500; // milliseconds
const MOST_ROWS_OPEN = 40; // in a longer list, only the group that the user is in is open

function span(className, ...children) {
  return element("span", { className }, ...children);
}

function isSideBySide({ split, tab }) {
  return split && tab === "diff";
}

function passRow(pass, index) {
  const counts = span("ml-counts");
  if (pass.first) counts.append(`${pass.added} lines`);
  else if (pass.functions.length) counts.append(span("ml-plus", `+${pass.added}`), " ", span("ml-minus", `−${pass.removed}`));
  const alerts = pass.alerts.map((alert) => span("ml-alert", alert));
  const scope = pass.scope || pass.functions.join(", ") || "module";
  const className = pass.functions.length ? "ml-pass" : "ml-pass ml-unchanged";
  const cells = [span("ml-index", index), span("ml-name", pass.name), span("ml-mark"), span("ml-scope", ...alerts, scope), counts];
  return element("div", { className, index, title: `${pass.name}\n${scope}`, role: "option" }, ...cells);
}

// The passes of one stage or dispatch, under a heading that opens and closes them.
class Group {
  constructor({ group, folded }) {
    this.isFolded = folded;
    this.indices = [];
    this.isChosenOpen = undefined; // until the user clicks
    this.facts = span("ml-scope");
    this.mark = span("ml-mark");
    const name = span("ml-name", group.replace(/^@.*?_dispatch_(?=\d)/, "dispatch "));
    this.heading = element("div", { className: "ml-heading", title: group, group: this }, name, this.mark, this.facts);
    this.rows = element("div");
    this.element = element("div", { role: "group", ariaLabel: group }, this.heading, this.rows);
    this.options = element("optgroup", { label: group });
  }

  show(listed, isOpen) {
    this.element.hidden = !listed;
    this.rows.hidden = !isOpen;
    this.heading.classList.toggle("ml-open", isOpen);
    const noun = this.isFolded ? "dumps of a side module" : listed === 1 ? "pass" : "passes";
    this.facts.textContent = `${listed.toLocaleString("en")} ${noun} · ${this.indices[0]}–${this.indices.at(-1)}`;
  }
}

// Where a query stands in a line, whose colours cut it into many nodes.
function* textRanges(line, query) {
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  const start = line.textContent.toLowerCase().indexOf(query);
  for (let offset = 0, node; (node = walker.nextNode()); offset += node.length) {
    const [from, to] = [Math.max(start - offset, 0), Math.min(start + query.length - offset, node.length)];
    if (from < to) yield new StaticRange({ startContainer: node, startOffset: from, endContainer: node, endOffset: to });
  }
}

// `state` is what has been drawn, and `wanted` what the user has asked for. They differ until the answer comes, and
// only the first is ever shown as selected, so that a page never stands beside the name of another pass.
class PassViewer {
  constructor(view) {
    this.view = view;
    this.root = view.root;
    this.root.classList.add("ml-pass-viewer");
    this.count = Number(this.part("scrubber").max) + 1;
    this.passes = [];
    this.rows = [];
    this.groups = new Map();
    this.columns = []; // the snapshots that the timeline has, which are all but the folded ones
    this.bands = [];
    this.functions = new Set();
    this.listen();
    view.onDraw(() => this.afterDraw());
    this.readPasses();
  }

  part(name) {
    return this.root.querySelector(`.ml-${name}`);
  }

  listen() {
    const on = (name, event, handler) => this.part(name).addEventListener(event, ({ target }) => handler(target));
    on("previous", "click", () => this.step(-1));
    on("next", "click", () => this.step(1));
    on("scrubber", "input", ({ valueAsNumber }) => this.slide(this.columns[valueAsNumber] ?? this.count));
    on("list", "click", (target) => {
      const group = target.closest(".ml-heading")?.group;
      if (group) this.toggle(group);
      else this.go(target.closest(".ml-pass")?.index);
    });
    on("idle", "change", ({ checked }) => this.choose({ idle: checked }));
    on("search", "input", ({ value }) => this.narrow({ query: value.trim() }));
    on("function", "change", ({ value }) => this.narrow({ function: value }));
    on("against", "change", ({ value }) => this.choose({ against: value === "" ? null : Number(value) }));
    on("tabs", "click", ({ value }) => value && this.choose({ tab: value }));
    on("split", "change", ({ checked }) => this.choose({ split: checked }));
    on("page", "click", (target) => target.closest("[data-everything]") && this.choose({ everything: true }));
    this.root.addEventListener("keydown", (event) => {
      if (!event.altKey && !event.metaKey && !event.ctrlKey && this.press(event)) event.preventDefault();
    });
  }

  // Returns whether the key means something where it was pressed.
  press({ target, key, shiftKey }) {
    const across = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[key];
    const isInSearch = target.matches(".ml-search");
    if (target.matches("select, .ml-options *")) return false;
    if (isInSearch && key === "Enter") this.search(shiftKey ? -1 : 1);
    else if (across && target.matches("[role=tab]")) this.turnTab(target, across);
    else if (across && !isInSearch) this.step(across);
    else if (down && !target.closest(".ml-page, .ml-verdict")) this.step(down);
    else if (key === "Home" && target.matches(".ml-list")) this.go(this.stops[0]);
    else if (key === "End" && target.matches(".ml-list")) this.go(this.stops.at(-1));
    else return false;
    return true;
  }

  // Asking.

  choose(changes) {
    this.wanted = { ...this.wanted, ...changes };
    this.wanted.columns = this.columnsFor(this.wanted);
    this.view.set("selection", JSON.stringify(this.wanted), { replacesLast: true });
    this.showWanted();
  }

  // The width of the page depends on the layout, so that is tried on.
  columnsFor(selection) {
    this.layOut(selection);
    const width = this.part("page").clientWidth - 28;
    this.layOut(this.state.selection);
    const fitting = Math.floor((width / (isSideBySide(selection) ? 2 : 1) - 12) / CHARACTER_WIDTH);
    return Math.max(FEWEST_COLUMNS, Math.min(fitting, MOST_COLUMNS));
  }

  // Once the list is narrower, the viewer moves to a pass that is still in it.
  narrow(changes) {
    this.isNarrowing = true;
    this.choose(changes);
  }

  go(snapshot) {
    if (snapshot === undefined || snapshot === this.wanted.snapshot) this.showWanted();
    else this.choose({ snapshot, everything: false });
  }

  neighbour(direction) {
    const { snapshot } = this.wanted;
    const place = this.stops.indexOf(snapshot); // with several threads, the list is not in the order of the log
    if (place >= 0) return this.stops[place + direction];
    return direction > 0 ? this.stops.find((stop) => stop > snapshot) : this.stops.findLast((stop) => stop < snapshot);
  }

  toggle(group) {
    group.isChosenOpen = group.rows.hidden;
    this.showList();
    if (group.rows.hidden) group.heading.scrollIntoView({ block: "nearest" });
  }

  step(direction) {
    this.go(this.neighbour(direction));
  }

  search(direction) {
    if (!this.isNarrowing) this.go(this.neighbour(direction) ?? this.stops.at(direction > 0 ? 0 : -1));
  }

  slide(position) {
    const nearer = (a, b) => (Math.abs(b - position) < Math.abs(a - position) ? b : a);
    this.go(this.stops.length ? this.stops.reduce(nearer) : undefined);
  }

  turnTab(tab, direction) {
    const tabs = [...tab.parentElement.children];
    const next = tabs.at((tabs.indexOf(tab) + direction) % tabs.length);
    next.focus();
    next.click();
  }

  // Work in the background.

  async readPasses() {
    this.addPasses(JSON.parse(this.part("side").dataset.first));
    if (this.passes.length === this.count) return;
    while (this.passes.length < this.count) {
      this.addPasses(await this.nextPasses());
    }
    if (this.wanted.query) this.narrow({}); // it was sought only in what had been read
  }

  // Those of several turns, since showing a long list takes longer than a turn does.
  async nextPasses() {
    const passes = [];
    const deadline = performance.now() + READING_INTERVAL;
    for (;;) {
      const data = JSON.parse(await this.view.askQuietly("passes", this.passes.length + passes.length));
      passes.push(...data.passes);
      if (this.passes.length + passes.length === this.count || performance.now() > deadline) return { ...data, passes };
    }
  }

  async followCheck(progress) {
    this.followed = progress;
    progress.textContent = "Checking…";
    while (progress.isConnected && progress.textContent) progress.textContent = await this.view.askQuietly("check");
  }

  // Showing.

  afterDraw() {
    const previous = this.state;
    this.state = JSON.parse(this.part("page").dataset.state);
    const { selection, marks, inks } = this.state;
    const isSettled = this.root.ariaBusy !== "true";
    if (isSettled || !this.wanted) this.wanted = selection;
    if (selection.snapshot !== previous?.selection.snapshot) delete this.groupOf(selection.snapshot)?.isChosenOpen;
    if (marks !== previous?.marks || String(Object.values(inks)) !== String(Object.values(previous.inks))) this.showMarks();
    this.showList();
    this.showPage(previous?.selection ?? {});
    if (isSettled) this.showControls();
    if (["snapshot", "query", "split", "tab"].some((key) => selection[key] !== previous?.selection[key])) this.revealRow();
    if (isSettled && this.isNarrowing) {
      this.isNarrowing = false;
      if (!this.stops.includes(selection.snapshot)) this.go(this.stops[0]);
    }
    const progress = this.part("progress");
    if (progress && progress !== this.followed) this.followCheck(progress);
  }

  addPasses({ passes, strip, bands }) {
    const hadRow = this.state.selection.snapshot < this.passes.length;
    for (const pass of passes) {
      const index = this.passes.push(pass) - 1;
      const group = this.groupOf(index) ?? this.addGroup(pass);
      this.rows.push(passRow(pass, index));
      group.indices.push(index);
      group.rows.append(this.rows[index]);
      if (pass.folded) continue;
      this.columns.push(index);
      group.options.append(new Option(`Compare with: ${index} ${pass.name}`, index));
      for (const name of pass.functions.filter((one) => !this.functions.has(one))) {
        this.functions.add(name);
        this.part("function").append(new Option(name, name));
      }
    }
    this.bands = bands;
    this.part("chart").innerHTML = strip;
    const changed = this.passes.filter((pass) => pass.functions.length && !pass.first).length;
    const share = Math.floor((100 * this.passes.length) / this.count);
    const folded = this.passes.length - this.columns.length;
    const count = this.count - folded;
    const facts = [count === 1 ? "1 snapshot" : `${count.toLocaleString("en")} snapshots`];
    facts.push(share < 100 ? `reading ${share}%` : `${changed} with changes`);
    if (folded) facts.push(`${folded.toLocaleString("en")} side dumps folded`);
    this.part("facts").textContent = facts.join(" · ");
    this.part("track").style.setProperty("--count", count);
    this.part("scrubber").max = count - 1;
    if (share === 100) this.showWhole();
    this.showMarks();
    this.showList();
    if (this.root.ariaBusy !== "true") this.showControls();
    if (!hadRow) this.revealRow();
  }

  groupOf(index) {
    const pass = this.passes[index];
    return pass && this.groups.get(`${pass.folded} ${pass.group}`);
  }

  addGroup(pass) {
    const group = new Group(pass);
    this.groups.set(`${pass.folded} ${pass.group}`, group);
    this.part("list").append(group.element);
    return group;
  }

  // A folded snapshot shares the column of the one before it.
  columnOf(snapshot) {
    return snapshot < this.passes.length ? this.columns.findLastIndex((index) => index <= snapshot) : snapshot;
  }

  showList() {
    const { selection, hits, divergence } = this.state;
    const { query, function: name, snapshot } = selection;
    const isNarrowed = Boolean(query || name);
    const found = new Set(hits);
    const matches = (index, pass = this.passes[index]) => (!query || found.has(index)) && (!name || pass.functions.includes(name) || pass.scope === name);
    const isIdle = (index, pass = this.passes[index]) => !pass.functions.length && !pass.alerts.length && index !== divergence;
    const groups = [...this.groups.values()];
    const matching = groups.flatMap((group) => (group.isFolded ? [] : group.indices.filter((index) => matches(index))));
    const active = matching.filter((index) => !isIdle(index));
    const idle = matching.length - active.length;
    const stops = selection.idle || !active.length ? matching : active;
    const current = this.groupOf(snapshot);
    this.stops = current?.isFolded && !isNarrowed ? current.indices : stops;
    const listed = new Set(stops);
    if (!isNarrowed) [snapshot, ...groups.flatMap((group) => (group.isFolded ? group.indices : []))].forEach((index) => listed.add(index));
    for (const row of this.rows) {
      if (row.hidden === listed.has(row.index)) row.hidden = !row.hidden;
    }
    for (const group of groups) {
      const isOpen = group.isChosenOpen ?? (group === current || (!group.isFolded && stops.length <= MOST_ROWS_OPEN));
      group.show(group.indices.filter((index) => listed.has(index)).length, isOpen);
      group.heading.hidden = groups.length === 1;
    }
    const list = this.part("list");
    list.classList.toggle("ml-empty", !listed.size);
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    this.rows[snapshot]?.setAttribute("aria-selected", true);
    this.part("idle span").textContent = `Add ${idle} unchanged`;
    this.part("idle").hidden = !idle || !active.length;
    this.part("track").style.setProperty("--index", this.columnOf(snapshot));
    this.part("legend").replaceChildren(...(current?.isFolded ? [] : this.bands).flatMap((band) => legendKey(band, this.columnOf(snapshot))));
    this.showWanted();
  }

  // Once the log has been read. A menu that grew with each turn would be laid out each time.
  showWhole() {
    this.part("against").append(...[...this.groups.values()].flatMap((group) => (group.isFolded ? [] : [group.options])));
    const runs = runsOf(this.columns.map((index) => this.passes[index].stage));
    const labels = runs.map(([stage, length]) => element("span", { style: `flex:${length}`, title: stage }, stage));
    this.part("stages").replaceChildren(...(runs.length > 1 ? labels : []));
  }

  showWanted() {
    const { snapshot } = this.wanted;
    this.part("scrubber").value = this.columnOf(snapshot);
    this.part("asked")?.classList.remove("ml-asked");
    if (snapshot !== this.state.selection.snapshot) this.rows[snapshot]?.classList.add("ml-asked");
    this.part("previous").ariaDisabled = String(this.neighbour(-1) === undefined);
    this.part("next").ariaDisabled = String(this.neighbour(1) === undefined);
  }

  showControls() {
    const { selection } = this.state;
    if (this.part("search").value.trim() !== selection.query) this.part("search").value = selection.query;
    this.part("function").value = selection.function;
    this.part("against").value = selection.against ?? "";
    this.part("idle input").checked = selection.idle;
    this.part("split input").checked = selection.split;
  }

  revealRow() {
    requestAnimationFrame(() => {
      const list = this.part("list");
      const row = list.querySelector("[aria-selected]:not([hidden])");
      if (!row?.offsetParent) return;
      const lowest = row.offsetTop + 2 * row.offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), row.offsetTop - 2 * row.offsetHeight);
    });
  }

  showMarks() {
    const { marks, inks } = this.state;
    const signs = [...marks].filter((_, index) => !this.passes[index]?.folded);
    const runs = runsOf(signs).map(([sign, length]) => element("span", { style: `flex:${length};background:${inks[sign]}` }));
    this.part("marks").replaceChildren(...runs);
    const paint = (mark, sign) => Object.assign(mark, { textContent: sign, style: `color:${inks[sign]}` });
    for (const group of marks ? this.groups.values() : []) {
      for (const index of group.indices) paint(this.rows[index].querySelector(".ml-mark"), marks[index]);
      paint(group.mark, Object.keys(inks).find((sign) => group.indices.some((index) => marks[index] === sign)));
    }
  }

  layOut(selection) {
    this.root.dataset.tab = selection.tab;
    this.root.classList.toggle("ml-side-by-side", isSideBySide(selection));
  }

  showPage(previous) {
    const { selection } = this.state;
    const page = this.part("page");
    this.layOut(selection);
    for (const tab of this.part("tabs").children) {
      tab.ariaSelected = String(tab.value === selection.tab);
      tab.tabIndex = tab.value === selection.tab ? 0 : -1;
    }
    const isElsewhere = ["snapshot", "tab", "against", "function", "query"].some((key) => selection[key] !== previous[key]);
    if (isElsewhere) page.scrollTop = 0;
    const query = selection.query.toLowerCase();
    const lines = query ? [...page.querySelectorAll(".ml-code")] : [];
    const found = lines.filter((line) => line.textContent.toLowerCase().includes(query));
    CSS.highlights?.set("ml-found", new Highlight(...found.flatMap((line) => [...textRanges(line, query)])));
    const first = found.find((line) => line.checkVisibility());
    if (first && isElsewhere) {
      page.scrollTop = first.getBoundingClientRect().top - page.getBoundingClientRect().top - page.clientHeight / 2;
    }
  }
}

// Each stretch of equal items, as the item and its length.
function runsOf(items) {
  const runs = [];
  for (const item of items) {
    if (runs.at(-1)?.[0] === item) runs.at(-1)[1]++;
    else runs.push([item, 1]);
  }
  return runs;
}

function legendKey([dialect, color, counts], column) {
  if (!counts[column]) return [];
  return [span("", element("i", { style: `background:${color}` }), dialect, element("b", {}, counts[column]))];
}

function mount(view) {
  new PassViewer(view);
}
