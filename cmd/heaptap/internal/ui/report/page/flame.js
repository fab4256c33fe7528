/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} value
 * @property {boolean} exact
 * @property {Frame | undefined} parent
 * @property {Map<number, Frame>} children
 */

/** @typedef {{label: string, offHeap: boolean, key: "liveBytes" | "bytes" | "objects", unit: Unit}} Measure */

/** @type {Measure[]} */
const measures = [
  { label: "Live bytes", offHeap: false, key: "liveBytes", unit: "bytes" },
  { label: "Allocated bytes", offHeap: false, key: "bytes", unit: "bytes" },
  { label: "Allocated objects", offHeap: false, key: "objects", unit: "count" },
  { label: "Off-heap live", offHeap: true, key: "liveBytes", unit: "bytes" },
  { label: "Off-heap allocated", offHeap: true, key: "bytes", unit: "bytes" },
];
const narrowestFrame = 0.003;
const packagePrefix = /^([a-z_][a-z0-9_]*\.)+(?=[A-Z])/;

/**
 * @param {SiteRow} site
 * @param {Measure} measure
 */
function measureSite(site, measure) {
  return Boolean(site.offHeap) === measure.offHeap ? site[measure.key] : 0;
}

/**
 * @param {PageData} data
 * @param {Measure} measure
 */
function mergeStacks(data, measure) {
  /** @type {(name: string, parent?: Frame) => Frame} */
  const newFrame = (name, parent) => ({ name, parent, value: 0, exact: true, children: new Map() });
  const root = newFrame("all sites");
  for (const site of data.sites) {
    const value = measureSite(site, measure);
    if (value === 0) continue;
    for (let frame = root, depth = 0; ; depth++) {
      frame.value += value;
      frame.exact &&= Boolean(site.exact);
      if (depth === site.stack.length) break;
      const id = site.stack[depth];
      const child = frame.children.get(id) ?? newFrame(data.frames[id], frame);
      frame.children.set(id, child);
      frame = child;
    }
  }
  return root;
}

/**
 * Arrow keys walk the frames.
 * @param {HTMLElement} bar
 * @param {KeyboardEvent} event
 */
function steerFlame(bar, event) {
  const frame = bar.parentElement;
  /** @type {Record<string, Element | null | undefined>} */
  const moves = {
    ArrowUp: frame?.parentElement?.closest(".frame"),
    ArrowDown: bar.nextElementSibling?.firstElementChild,
    ArrowLeft: frame?.previousElementSibling,
    ArrowRight: frame?.nextElementSibling,
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  moves[event.key]?.querySelector("button")?.focus();
}

/**
 * Draws the stacks from the top down, with one frame widened to the whole graph.
 * @param {Frame} root
 * @param {Frame} zoomed
 * @param {Unit} unit
 */
function drawFlame(root, zoomed, unit) {
  /** @param {Frame} frame */
  const describe = (frame) =>
    `${frame.name}: ${frame.exact ? "" : "≈ "}${formatters[unit](frame.value)}, ${formatShare(frame.value / root.value)}`;

  /** @type {(frame: Frame, share: number, children: HTMLElement[]) => HTMLElement} */
  const draw = (frame, share, children) => {
    const kind = frame.children.size === 0 ? "leaf" : /^(java|javax|jdk|sun)\./.test(frame.name) ? "jdk" : "";
    const bar = button(kind, () => drawFlame(root, frame, unit).focus(), frame.name.replace(packagePrefix, ""));
    bar.title = bar.ariaLabel = describe(frame);
    bar.tabIndex = frame === zoomed ? 0 : -1;
    bar.onfocus = bar.onmouseenter = () => (byId("flame-readout").textContent = bar.title);
    bar.onkeydown = (event) => steerFlame(bar, event);
    const node = element("div", { className: "frame" }, bar, element("div", { className: "callees" }, ...children));
    node.style.width = `${share * 100}%`;
    return node;
  };
  /** @type {(frame: Frame) => HTMLElement[]} */
  const drawCallees = (frame) => [...frame.children.values()]
    .filter((child) => child.value >= zoomed.value * narrowestFrame)
    .sort((a, b) => b.value - a.value)
    .map((child) => draw(child, child.value / frame.value, drawCallees(child)));

  let node = draw(zoomed, 1, drawCallees(zoomed));
  const zoomedBar = /** @type {HTMLElement} */ (node.firstElementChild);
  for (let caller = zoomed.parent; caller; caller = caller.parent) node = draw(caller, 1, [node]);
  byId("flame").replaceChildren(node);
  byId("flame-readout").textContent = describe(zoomed);
  return zoomedBar;
}

/** @param {PageData} data */
function showAllocations(data) {
  const measured = measures.filter((measure) => data.sites.some((site) => measureSite(site, measure) > 0));
  if (measured.length === 0) return;
  /** @param {number} index */
  const show = (index) => {
    const root = mergeStacks(data, measured[index]);
    drawFlame(root, root, measured[index].unit);
  };
  byId("flame-controls").append(choices("Measure", measured.map((measure) => measure.label), show));
  show(0);
}
