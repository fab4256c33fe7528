/** @typedef {{label: string, offHeap: boolean, field: "liveBytes" | "bytes" | "objects", unit: Unit}} Measure */

/** @type {Record<string, Measure>} */
const measures = {
  live: { label: "Live bytes", offHeap: false, field: "liveBytes", unit: "bytes" },
  bytes: { label: "Allocated bytes", offHeap: false, field: "bytes", unit: "bytes" },
  objects: { label: "Allocated objects", offHeap: false, field: "objects", unit: "count" },
  "offheap-live": { label: "Off-heap live", offHeap: true, field: "liveBytes", unit: "bytes" },
  "offheap-bytes": { label: "Off-heap allocated", offHeap: true, field: "bytes", unit: "bytes" },
};

/**
 * @param {SiteRow} site
 * @param {Measure} measure
 */
function measureSite(site, measure) {
  return Boolean(site.offHeap) === measure.offHeap ? site[measure.field] : 0;
}

/**
 * @param {PageData} data
 * @param {Measure} measure
 */
function mergeStacks(data, measure) {
  /** @typedef {Frame & {callees: Map<number, StackFrame>}} StackFrame */
  /** @type {(name: string) => StackFrame} */
  const newFrame = (name) => ({ name, value: 0, children: [], callees: new Map(), suspect: data.suspects.includes(name) });
  const root = newFrame("all sites");
  for (const site of data.sites) {
    const value = measureSite(site, measure);
    if (value === 0) continue;
    const frames = [root];
    for (const id of site.stack) {
      const caller = frames[frames.length - 1];
      const callee = caller.callees.get(id) ?? newFrame(data.frames[id]);
      if (callee.value === 0) caller.children.push(callee);
      caller.callees.set(id, callee);
      frames.push(callee);
    }
    for (const frame of frames) {
      frame.value += value;
      frame.estimate ||= !site.exact;
    }
  }
  return new FrameTree(root);
}

/** @param {Frame} frame */
function colorOfStackFrame(frame) {
  if (frame.children.length === 0) return "leaf";
  return isOfJDK(frame.name) ? "jdk" : "";
}

/** @param {PageData} data */
function showAllocations(data) {
  const measured = Object.entries(measures).filter(([, measure]) => data.sites.some((site) => measureSite(site, measure) > 0));
  if (measured.length === 0) return;
  const choice = new Choice("allocations.measure", "Measure", Object.fromEntries(measured.map(([key, { label }]) => [key, label])));
  byId("allocations-controls").append(choice.node);
  new FlameGraph("allocations", "Search frames").watch([choice.key], () => {
    const measure = measures[choice.value];
    return { tree: mergeStacks(data, measure), style: { format: formatters[measure.unit], colorOf: colorOfStackFrame } };
  });
}
