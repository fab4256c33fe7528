/** Chooses a snapshot by slider or by number. The address has its number. */
class SnapshotPicker {
  /**
   * @param {string} key
   * @param {string} label
   * @param {HeapHistory} heap
   * @param {number} usual the index to take when the address names none
   */
  constructor(key, label, heap, usual) {
    this.key = key;
    this.heap = heap;
    this.usual = usual;
    const [min, max] = [0, heap.newest].map((end) => `${heap.snapshots[end].number}`);
    const [typed, slider] = ["number", "range"].map((type) => element("input", { type, min, max, ariaLabel: label }));
    const about = span("muted about");
    typed.oninput = () => typed.value && address.edit({ [key]: typed.value });
    typed.onblur = () => (typed.value = `${this.snapshot.number}`);
    slider.oninput = () => {
      // A step into a gap, which thinning or damage leaves, goes on to the far side of it.
      const wanted = slider.valueAsNumber;
      const next = wanted < this.snapshot.number ? heap.snapshots.findLast(({ number }) => number <= wanted) : undefined;
      address.edit({ [key]: `${next?.number ?? wanted}` });
    };
    this.node = element("div", { className: "picker" }, span("label", label), typed, slider, about);

    address.watch([key], () => {
      const { number, time, kind, cause, bytes } = this.snapshot;
      const wanted = address.get(key);
      slider.value = `${number}`;
      if (typed !== document.activeElement || typed.value !== wanted) typed.value = typed.defaultValue = `${number}`;
      about.replaceChildren([formatTime(time), kind, cause, formatBytes(bytes)].filter(Boolean).join(" · "));
      if (wanted && Number(wanted) !== number) about.prepend(span("grew", `There is no ${wanted}, so this is ${number}. `));
    });
  }

  /** The snapshot that the address names, or else the next one, or else the newest. */
  get index() {
    const wanted = Number.parseFloat(address.get(this.key));
    if (Number.isNaN(wanted)) return this.usual;
    const found = this.heap.snapshots.findIndex(({ number }) => number >= wanted);
    return found < 0 ? this.heap.newest : found;
  }

  get snapshot() {
    return this.heap.snapshots[this.index];
  }
}

/**
 * The classes at one snapshot, with their change since another.
 * @param {HeapHistory} heap
 * @param {number} from
 * @param {number} to
 * @returns {ClassRow[]}
 */
function compareSnapshots(heap, from, to) {
  const before = heap.histogram(from);
  const after = from === to ? before : heap.histogram(to);
  /** @type {(old: {objects: number, bytes: number}, now: {objects: number, bytes: number}, name?: string) => ClassRow} */
  const compare = (old, { objects, bytes }, name) =>
    ({ name, objects, bytes, addedObjects: objects - old.objects, addedBytes: bytes - old.bytes });

  const rows = [...heap.names.keys()]
    .filter((id) => heap.has(id, from) && heap.has(id, to))
    .map((id) => compare(before[id], after[id], heap.names[id]));
  if (rows.length === heap.names.length) return rows;

  const remainder = compare(heap.snapshots[from], heap.snapshots[to]);
  for (const row of rows) {
    remainder.objects -= row.objects;
    remainder.bytes -= row.bytes;
    remainder.addedObjects -= row.addedObjects;
    remainder.addedBytes -= row.addedBytes;
  }
  return [...rows, remainder];
}

/**
 * Says so when a chosen snapshot lacks the thinned classes, and offers the nearest that has them.
 * @param {HTMLElement} note
 * @param {HeapHistory} heap
 * @param {SnapshotPicker[]} pickers
 */
function noteThinning(note, heap, pickers) {
  note.hidden = pickers.every(({ snapshot }) => snapshot.complete);
  const nearest = pickers.map(({ index }) => `${heap.snapshots[heap.nearestComplete(index)].number}`);
  const changes = Object.fromEntries(pickers.map(({ key }, i) => [key, nearest[i]]));
  note.replaceChildren("To stay small, this page sums the smaller classes here. ",
    linkTo("plain", changes, `List every class at snapshot ${nearest.join(" and ")}`));
}

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showHistogram(heap, link) {
  const picker = new SnapshotPicker("histogram.at", "Snapshot", heap, heap.newest);
  /** @param {number} bytes */
  const shareCell = (bytes) => {
    const share = bytes / (picker.snapshot.bytes || 1);
    return span("share", shareBar(share), span("", formatShare(share)));
  };
  const table = new ClassTable("histogram", link, "bytes", [
    { key: "objects", title: "Objects", value: (row) => row.objects, cell: formatCount },
    { key: "bytes", title: "Bytes", value: (row) => row.bytes, cell: formatCount },
    { key: "share", title: "Share", value: (row) => row.bytes, cell: shareCell },
  ]);
  picker.node.hidden = heap.newest === 0;
  byId("histogram-controls").append(picker.node, table.search.node);
  table.watch([picker.key], () => {
    noteThinning(byId("histogram-note"), heap, [picker]);
    return compareSnapshots(heap, picker.index, picker.index).filter((row) => row.objects > 0);
  });
}

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showDiff(heap, link) {
  const from = new SnapshotPicker("diff.from", "From", heap, 0);
  const to = new SnapshotPicker("diff.to", "To", heap, heap.newest);
  const table = new ClassTable("diff", link, "bytes-added", [
    { key: "objects-added", title: "Objects added", value: (row) => row.addedObjects, cell: (change) => changeLabel(change, formatCount) },
    { key: "bytes-added", title: "Bytes added", value: (row) => row.addedBytes, cell: (change) => changeLabel(change, formatCount) },
    { key: "objects", title: "Objects after", value: (row) => row.objects, cell: formatCount },
    { key: "bytes", title: "Bytes after", value: (row) => row.bytes, cell: formatCount },
  ]);
  byId("diff-controls").append(element("div", { className: "pickers" }, from.node, to.node), table.search.node);
  table.watch([from.key, to.key], () => {
    const [before, after] = [from.snapshot, to.snapshot];
    byId("diff-total").replaceChildren(`From snapshot ${before.number} to ${after.number}, in all: `,
      changeLabel(after.objects - before.objects, formatCount), " objects, ", changeLabel(after.bytes - before.bytes, formatBytes));
    noteThinning(byId("diff-note"), heap, [from, to]);
    return compareSnapshots(heap, from.index, to.index).filter((row) => row.addedObjects || row.addedBytes);
  });
}
