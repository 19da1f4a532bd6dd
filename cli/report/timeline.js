// Shows the tree of steps beside the time axis. Only the visible rows are in the page.

const ROW_HEIGHT = 28; // This must equal --row in page.css.
const WIDE = 24; // A step with more children than this starts folded.
const SCREENFUL = 18;

/** A node is a step, or one of its calls. */
const isCall = (node) => "step" in node;
const parentOf = (node) => (isCall(node) ? node.step : node.parent);
const clamp = (number, least, most) => Math.min(Math.max(number, least), most);

function childrenOf(node) {
  if (isCall(node)) return [];
  if (node.calls.length < 2) return node.children;
  const start = (each) => (isCall(each) ? each : each.lives[0]).start;
  return (node.below ??= [...node.calls, ...node.children].sort((a, b) => start(a) - start(b)));
}

/** The first words of what a step or a call was given, to tell it from its like. */
function hintOf(node) {
  const text = isCall(node)
    ? node.args[0]?.[1] ?? node.text
    : node.entries.find((entry) => entry.kind === "prompt")?.text ?? "";
  return plain(text).slice(0, 80);
}

function mentions(step, pattern) {
  const has = (text) => text && pattern.test(plain(text));
  return [step.path, step.kind, step.state, step.agent].some(has) ||
    step.entries.some((entry) => has(entry.name) || has(entry.text) || entry.args.some(([, value]) => has(value)));
}

class Timeline {
  view = { start: 0, end: run.length };
  lines = []; // A {node, depth, position, siblings} for each row that is not folded away.
  drawn = new Map(); // The rows' elements, keyed by line number.
  open = new Set();
  kept = null; // With a filter, the steps that match and those above them.
  selected = null;
  scroller = byId("scroller");
  rows = byId("rows");

  /** `onSelect(node, goThere)` shows a node elsewhere. */
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.openAtFirst();
    this.listenToControls();
    this.listenToPointer();
    this.rows.onkeydown = (event) => this.onKey(event);
    this.scroller.onscroll = () => this.drawRows();
    new ResizeObserver(() => this.redraw()).observe(byId("axis"));
    new ResizeObserver(() => this.drawRows()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
    this.redraw();
  }

  openAtFirst() {
    const isNarrow = (step) => step.children.length > 0 && step.children.length <= WIDE;
    this.open = new Set(run.steps.filter(isNarrow));
    this.list();
    const leaves = this.lines.map(({ node }) => node).filter((node) => node.children?.length === 0);
    if (this.lines.length + leaves.reduce((sum, step) => sum + childrenOf(step).length, 0) > SCREENFUL) return;
    for (const step of leaves) this.open.add(step);
    this.list();
  }

  list() {
    this.lines = [];
    const visit = (parent, depth) => {
      const nodes = childrenOf(parent).filter((node) =>
        !this.kept || this.kept.has(node) || this.matches.has(parent) && isCall(node));
      nodes.forEach((node, at) => {
        this.lines.push({ node, depth, position: at + 1, siblings: nodes.length });
        if (this.open.has(node)) visit(node, depth + 1);
      });
    };
    visit(run.root, 0);
    this.rows.style.height = `${this.lines.length * ROW_HEIGHT}px`;
  }

  relist() {
    this.list();
    this.drawRows(true);
  }

  filter(words) {
    if (!this.kept) this.openUnfiltered = this.open;
    this.kept = words ? new Set() : null;
    this.open = words ? new Set() : this.openUnfiltered;
    if (words) {
      const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
      this.matches = new Set(run.rows.filter((step) => mentions(step, pattern)));
      for (const step of this.matches) {
        this.kept.add(step);
        for (let above = step.parent; above; above = above.parent) {
          this.kept.add(above);
          this.open.add(above);
        }
      }
    }
    byId("shown").textContent = words ? `${count(this.matches.size)} matching` : "";
    this.scroller.scrollTop = 0;
    this.relist();
  }

  toggle(node) {
    if (childrenOf(node).length === 0) return;
    if (!this.open.delete(node)) this.open.add(node);
    this.relist();
  }

  lineOf(node) {
    return this.lines.findIndex((line) => line.node === node);
  }

  select(node, goThere = false) {
    this.selected = node;
    const top = this.lineOf(node) * ROW_HEIGHT;
    const room = this.scroller.clientHeight - byId("ruler").offsetHeight - ROW_HEIGHT;
    if (top >= 0) this.scroller.scrollTop = clamp(this.scroller.scrollTop, top - room, top);
    this.drawRows(true);
    this.onSelect(node, goThere);
  }

  /** Selects a step wherever it is hidden. */
  reveal(step) {
    if (this.kept && !this.kept.has(step)) this.filter((byId("filter").value = ""));
    for (let above = step.parent; above; above = above.parent) this.open.add(above);
    this.list();
    this.scroller.scrollTop = (this.lineOf(step) - SCREENFUL / 3) * ROW_HEIGHT;
    this.select(step, true);
  }

  show(start, length) {
    length = clamp(length, Math.min(100, run.length), run.length);
    start = clamp(start, 0, run.length - length);
    this.view = { start, end: start + length };
    this.drawView();
  }

  /** About a fraction of the width; by default, about what is selected. */
  zoom(factor, about) {
    const { start, end } = this.view;
    const chosen = this.selected?.lives?.at(-1) ?? this.selected;
    about ??= (((chosen?.start + chosen?.end) / 2) - start) / (end - start);
    if (!(about >= 0 && about <= 1)) about = 0.5;
    this.show(start + (end - start) * about * (1 - factor), (end - start) * factor);
  }

  pan(fraction) {
    const { start, end } = this.view;
    this.show(start + (end - start) * fraction, end - start);
  }

  listenToControls() {
    byId("filter").oninput = ({ target }) => this.filter(target.value.trim());
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-fit").onclick = () => this.show(0, run.length);
    for (const [id, steps] of [["fold", []], ["unfold", [...run.root.children, ...run.rows]]])
      byId(id).onclick = () => {
        this.open = new Set(steps);
        this.relist();
      };
  }

  listenToPointer() {
    const across = (event) => (event.clientX - byId("axis").getBoundingClientRect().left) / this.width;
    const nodeAt = (event) =>
      this.lines[Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / ROW_HEIGHT)]?.node;
    this.rows.onclick = (event) => {
      const node = event.target.closest(".row")?.node;
      if (!node) return;
      // The first click has replaced the row, so there is no dblclick event.
      if (event.target.matches(".twisty") || event.detail === 2) this.toggle(node);
      else this.select(node);
    };
    this.rows.onpointermove = (event) => {
      const node = event.target.matches("canvas") && nodeAt(event);
      if (!node) return;
      const time = this.view.start + across(event) * (this.view.end - this.view.start);
      const call = (node.calls ?? [node]).find(({ start, end }) => start <= time && time <= end);
      event.target.title = call ? `${callName(call)}: ${callTimes(call)}` : "";
    };
    this.scroller.addEventListener("wheel", (event) => {
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (event.ctrlKey || event.metaKey) this.zoom(1.01 ** clamp(event.deltaY, -40, 40), across(event));
      else if (sideways) this.pan((event.deltaX || event.deltaY) / this.width);
      else return;
      event.preventDefault();
    }, { passive: false });

    const overview = byId("overview");
    overview.onpointerdown = (down) => {
      const timeAt = (event) => clamp(across(event), 0, 1) * run.length;
      overview.setPointerCapture(down.pointerId);
      overview.onpointermove = (move) => {
        if (Math.abs(move.clientX - down.clientX) > 3)
          this.show(Math.min(timeAt(down), timeAt(move)), Math.abs(timeAt(move) - timeAt(down)));
      };
      const length = this.view.end - this.view.start;
      this.show(timeAt(down) - length / 2, length);
    };
    overview.onlostpointercapture = () => (overview.onpointermove = null);
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.lines.length === 0) return;
    const at = this.lineOf(this.selected);
    const node = this.lines[Math.max(at, 0)].node;
    const go = (line) => this.select(this.lines[clamp(line, 0, this.lines.length - 1)].node);
    const isOpen = this.open.has(node) && childrenOf(node).length > 0;
    const action = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(at + SCREENFUL),
      PageUp: () => go(at - SCREENFUL),
      Home: () => go(0),
      End: () => go(Infinity),
      ArrowRight: () => (event.shiftKey ? this.pan(0.2) : isOpen ? go(at + 1) : this.toggle(node)),
      ArrowLeft: () => (event.shiftKey ? this.pan(-0.2)
        : isOpen ? this.toggle(node) : parentOf(node) !== run.root && this.select(parentOf(node))),
      " ": () => this.toggle(node),
      Enter: () => this.select(node, true),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.show(0, run.length),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  redraw() {
    readPalette();
    this.width = Math.max(byId("axis").clientWidth, 10);
    const overview = byId("overview");
    const whole = surface(overview.firstChild, this.width, overview.clientHeight, { start: 0, end: run.length });
    drawGrid(whole, []);
    const peak = drawLoad(whole, tally(run.root).calls.filter((call) => call.kind !== "provisioning"), 0);
    byId("peak").textContent = peak > 0 ? `peak of about ${count(Math.max(Math.round(peak), 1))}` : "none";
    this.drawView();
  }

  drawView() {
    const { start, end } = this.view;
    const placed = (label, time) => {
      label.style.left = `${((time - start) / (end - start)) * (this.width - 3)}px`;
      return label;
    };
    this.ticks = ticksOf(this.view, this.width);
    byId("axis").replaceChildren(...this.ticks.map(({ time, label }) => placed(element("span", label), time)));
    const frame = byId("window");
    frame.hidden = end - start >= run.length;
    frame.style.left = `${(100 * start) / run.length}%`;
    frame.style.width = `${(100 * (end - start)) / run.length}%`;
    this.drawRows(true);
  }

  drawRows(afresh = false) {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 4, 0);
    const last = Math.min(Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + 2, this.lines.length);
    for (const [at, row] of this.drawn)
      if (afresh || at < first || at >= last) {
        row.remove();
        this.drawn.delete(at);
      }
    // Rows are added from the bottom up, so that each can be inserted before the next.
    for (let at = last - 1; at >= first; --at)
      if (!this.drawn.has(at))
        this.drawn.set(at, this.rows.insertBefore(this.rowFor(at), this.drawn.get(at + 1) ?? null));
    const active = this.rows.querySelector("[aria-selected=true]");
    if (active) this.rows.setAttribute("aria-activedescendant", active.id);
    else this.rows.removeAttribute("aria-activedescendant");
  }

  rowFor(at) {
    const { node, depth, position, siblings } = this.lines[at];
    const canOpen = childrenOf(node).length > 0;
    const canvas = element("canvas");
    const label = element("div.label", element("i.twisty"), ...(isCall(node) ? callLabel(node) : stepLabel(node)));
    label.style.setProperty("--depth", Math.min(depth, 10));
    const took = isCall(node) ? node.end - node.start : node.took;
    const row = element("div.row.lane", label, canvas, element("span.took", took >= 0 && duration(took)));
    row.node = node;
    row.style.top = `${at * ROW_HEIGHT}px`;

    const on = surface(canvas, this.width, ROW_HEIGHT, this.view);
    drawGrid(on, this.ticks);
    if (isCall(node)) drawCalls(on, [node], 8);
    else if (node.children.length > 0 && !this.open.has(node)) drawLoad(on, tally(node).calls, 2);
    else {
      drawLives(on, node);
      drawCalls(on, node.calls, 14);
    }
    return withAttributes(row, {
      id: `row-${at}`,
      role: "treeitem",
      "aria-label": isCall(node) ? `${callName(node)}, ${callTimes(node)}` : `${node.path}, ${node.state}`,
      "aria-level": depth + 1,
      "aria-posinset": position,
      "aria-setsize": siblings,
      "aria-selected": node === this.selected,
      "aria-expanded": canOpen ? this.open.has(node) : undefined,
    });
  }
}

function callLabel(call) {
  return [
    element(`i.swatch.${call.state === "failed" ? "failed" : callColour(call)}`),
    element("span.call", callName(call)),
    element("span.hint", hintOf(call)),
  ];
}

function stepLabel(step) {
  const { length } = step.children;
  const failed = length > 0 && tally(step).failed;
  return [
    stateMark(step.state),
    element("span.place", step.kind === "sandbox" ? "sandbox" : step.place),
    element("span.name", step.title),
    length > 1 && element("span.badge", count(length)),
    failed && element("span.badge.failed", `${count(failed)} failed`),
    step.isRecalled && element("span.badge", "recalled"),
    element("span.hint", hintOf(step)),
  ];
}
