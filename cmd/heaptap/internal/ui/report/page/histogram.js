/** Chooses a snapshot by slider or by number. */
class SnapshotPicker {
  #about = span("muted about");

  /**
   * @param {string} label
   * @param {HeapHistory} heap
   * @param {number} index
   * @param {() => void} onPick
   */
  constructor(label, heap, index, onPick) {
    this.heap = heap;
    this.index = index;
    const [min, max] = [0, heap.newest].map((end) => `${heap.snapshots[end].number}`);
    this.inputs = ["number", "range"].map((type) => {
      const input = element("input", { type, min, max, required: true, ariaLabel: label });
      input.oninput = () => {
        if (!input.checkValidity()) return;
        const wanted = input.valueAsNumber;
        this.pick(wanted < heap.snapshots[this.index].number
          ? heap.snapshots.findLastIndex(({ number }) => number <= wanted)
          : heap.snapshots.findIndex(({ number }) => number >= wanted));
        onPick();
      };
      input.onblur = () => this.pick(this.index);
      return input;
    });
    this.node = element("div", { className: "picker" }, span("label", label), ...this.inputs, this.#about);
    this.pick(index);
  }

  /** @param {number} index */
  pick(index) {
    const { number, time, kind, cause, bytes } = this.heap.snapshots[index];
    this.index = index;
    for (const input of this.inputs) input.value = `${number}`;
    this.#about.textContent = [formatTime(time), kind, cause, formatBytes(bytes)].filter(Boolean).join(" · ");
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
 * @param {() => void} onPick
 */
function noteThinning(note, heap, pickers, onPick) {
  note.hidden = pickers.every(({ index }) => heap.snapshots[index].complete);
  const nearest = pickers.map(({ index }) => heap.nearestComplete(index));
  const jump = () => {
    pickers.forEach((picker, i) => picker.pick(nearest[i]));
    pickers[0].inputs[0].focus();
    onPick();
  };
  note.replaceChildren("To stay small, this page sums the smaller classes here. ",
    button("plain", jump, `List every class at snapshot ${nearest.map((index) => heap.snapshots[index].number).join(" and ")}`));
}

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showHistogram(heap, link) {
  /** @param {number} bytes */
  const shareBar = (bytes) => {
    const share = bytes / (heap.snapshots[picker.index].bytes || 1);
    const bar = span("bar");
    bar.style.setProperty("--share", formatShare(share));
    return span("share", bar, span("", formatShare(share)));
  };
  const table = new ClassTable(byId("histogram-table"), [
    { title: "Objects", value: (row) => row.objects, cell: formatCount },
    { title: "Bytes", value: (row) => row.bytes, cell: formatCount },
    { title: "Share", value: (row) => row.bytes, cell: shareBar },
  ], 2, link);
  const draw = () => {
    table.show(compareSnapshots(heap, picker.index, picker.index).filter((row) => row.objects > 0));
    noteThinning(byId("histogram-note"), heap, [picker], draw);
  };
  const picker = new SnapshotPicker("Snapshot", heap, heap.newest, draw);
  byId("histogram-controls").append(picker.node, table.searchBox);
  draw();
}

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showDiff(heap, link) {
  const table = new ClassTable(byId("diff-table"), [
    { title: "Objects added", value: (row) => row.addedObjects, cell: (change) => changeLabel(change, formatCount) },
    { title: "Bytes added", value: (row) => row.addedBytes, cell: (change) => changeLabel(change, formatCount) },
    { title: "Objects after", value: (row) => row.objects, cell: formatCount },
    { title: "Bytes after", value: (row) => row.bytes, cell: formatCount },
  ], 2, link);
  const draw = () => {
    table.show(compareSnapshots(heap, from.index, to.index).filter((row) => row.addedObjects || row.addedBytes));
    noteThinning(byId("diff-note"), heap, [from, to], draw);
  };
  const from = new SnapshotPicker("From", heap, 0, draw);
  const to = new SnapshotPicker("To", heap, heap.newest, draw);
  byId("diff-controls").append(element("div", { className: "pickers" }, from.node, to.node), table.searchBox);
  draw();
}
