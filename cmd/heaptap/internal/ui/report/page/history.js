/** Steps through one class's counts. ../column.go describes the encoding. */
class ColumnReader {
  objects = 0;
  bytes = 0;
  #position = 0;
  #snapshot = -1;

  /** @param {Uint8Array} encoded */
  constructor(encoded) {
    this.encoded = encoded;
  }

  /**
   * Applies every change up to and including a snapshot.
   * @param {number} snapshot
   */
  advanceTo(snapshot) {
    while (this.#position < this.encoded.length) {
      const start = this.#position;
      const head = this.#unsigned();
      const at = this.#snapshot + 1 + (head & 1 ? this.#unsigned() : 0);
      if (at > snapshot) {
        this.#position = start;
        return;
      }
      const added = unzigzag(Math.floor(head / 4));
      const size = this.objects ? Math.floor(this.bytes / this.objects) : 0;
      this.bytes += added * size + (head & 2 ? unzigzag(this.#unsigned()) : 0);
      this.objects += added;
      this.#snapshot = at;
    }
  }

  // Multiplies, because JavaScript's shifts stop at 32 bits.
  #unsigned() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.encoded[this.#position++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
}

/** @param {number} value */
function unzigzag(value) {
  return value & 1 ? -(value + 1) / 2 : value / 2;
}

/** Every class's counts at every snapshot. */
class HeapHistory {
  /** @type {Map<number, {objects: number, bytes: number}[]>} */
  #histograms = new Map();

  /**
   * @param {PageData} data
   * @param {Uint8Array} encoded
   */
  constructor(data, encoded) {
    this.snapshots = data.snapshots;
    this.newest = data.snapshots.length - 1;
    this.times = data.snapshots.map((snapshot) => snapshot.time);
    this.names = data.classes.names;
    this.thinned = data.classes.thinned;
    let offset = 0;
    this.columns = data.classes.lengths.map((length) => encoded.subarray(offset, (offset += length)));
  }

  /**
   * Whether the page has a class's counts at a snapshot.
   * @param {number} id
   * @param {number} snapshot
   */
  has(id, snapshot) {
    return !this.thinned[id] || this.snapshots[snapshot].complete;
  }

  /**
   * The counts by class. They hold only for the classes that `has` accepts.
   * @param {number} snapshot
   */
  histogram(snapshot) {
    const counts = this.#histograms.get(snapshot) ?? this.columns.map((column) => {
      const reader = new ColumnReader(column);
      reader.advanceTo(snapshot);
      return { objects: reader.objects, bytes: reader.bytes };
    });
    // Several sections open on the first and the newest snapshot.
    if (snapshot === 0 || snapshot === this.newest) this.#histograms.set(snapshot, counts);
    return counts;
  }

  /**
   * @param {number} id
   * @returns {SeriesData}
   */
  bytesOverTime(id) {
    const reader = new ColumnReader(this.columns[id]);
    const values = this.snapshots.map((_, snapshot) => {
      reader.advanceTo(snapshot);
      return this.has(id, snapshot) ? reader.bytes : null;
    });
    return { label: this.names[id], values };
  }

  /**
   * The closest snapshot that has every class.
   * @param {number} snapshot
   */
  nearestComplete(snapshot) {
    for (let distance = 0; ; distance++) {
      const found = [snapshot + distance, snapshot - distance].find((i) => this.snapshots[i]?.complete);
      if (found !== undefined) return found;
    }
  }
}
