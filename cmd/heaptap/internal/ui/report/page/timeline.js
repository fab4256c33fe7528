/**
 * @param {PageData} data
 * @param {HeapHistory} heap
 */
function showHeap(data, heap) {
  const parent = document.getElementById("heap-charts");
  if (!parent) return;
  if (data.snapshots.length > 0) {
    /** @type {SeriesData[]} */
    const series = [{ label: "Live objects", values: data.snapshots.map((snapshot) => snapshot.bytes), style: "area" }];
    if (data.maxHeap) series.push({ label: "Maximum heap", values: heap.times.map(() => data.maxHeap), style: "limit" });
    addChart(parent, heap.times, { title: "Live heap at each snapshot", unit: "bytes", series });
  }

  const times = data.collections.map((bucket) => bucket.time);
  /**
   * @param {string} title
   * @param {Unit} unit
   * @param {[string, keyof CollectionBucket, SeriesData["style"]][]} lines
   */
  const addMeasured = (title, unit, lines) => {
    const series = lines
      .map(([label, key, style]) => ({ label, style, values: data.collections.map((bucket) => bucket[key] || null) }))
      .filter(({ values }) => values.some(Boolean));
    if (series.length > 0) addChart(parent, times, { title, unit, series });
  };
  addMeasured("Heap in use around each collection", "bytes",
    [["After", "after", "area"], ["Before", "before", undefined], ["Committed", "committed", "limit"]]);
  addMeasured("Duration of collections", "seconds",
    [["Young", "young", "dots"], ["Full", "full", "dots"], ["Concurrent", "concurrent", "dots"], ["Heap walk", "walk", "dots"]]);
}

/** @param {PageData} data */
function showProcess({ process }) {
  if (process.memory) addChart(byId("memory-chart"), process.times, process.memory);
  for (const chart of process.charts) addChart(byId("process-charts"), process.times, chart);
}

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showTopClasses(heap, link) {
  const first = heap.histogram(0);
  const newest = heap.histogram(heap.newest);
  /** @type {Record<string, (id: number) => number>} */
  const rankings = { size: (id) => newest[id].bytes, growth: (id) => newest[id].bytes - first[id].bytes };
  const ranking = new Choice("classes.sort", "Rank classes by", { size: "Largest", growth: "Grew most" });
  const search = new SearchBox("classes.find", "Filter classes");
  byId("class-controls").append(ranking.node, search.node);

  address.watch([ranking.key, search.key], () => {
    const [rank, wanted] = [rankings[ranking.value], search.text];
    const series = [...heap.names.keys()]
      .filter((id) => heap.columns[id].length > 0 && heap.names[id].toLowerCase().includes(wanted))
      .sort((a, b) => rank(b) - rank(a))
      .slice(0, seriesColors)
      .map((id) => heap.bytesOverTime(id));
    const parent = byId("class-chart");
    parent.replaceChildren();
    addChart(parent, heap.times, { title: series.length > 0 ? "Shallow size" : "No class matches", unit: "bytes", series }, link);
  });
}
