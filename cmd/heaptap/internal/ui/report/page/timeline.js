/**
 * @param {PageData} data
 * @param {HeapHistory} heap
 */
function showHeap(data, heap) {
  const parent = byId("heap-charts");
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

/**
 * @param {HeapHistory} heap
 * @param {(name: string) => Node} link
 */
function showTopClasses(heap, link) {
  const first = heap.histogram(0);
  const newest = heap.histogram(heap.newest);
  /** @type {((id: number) => number)[]} */
  const rankings = [(id) => newest[id].bytes, (id) => newest[id].bytes - first[id].bytes];
  const parent = byId("class-chart");
  let ranking = 0;
  let search = "";
  let remove = () => {};

  const draw = () => {
    const rank = rankings[ranking];
    const series = [...heap.names.keys()]
      .filter((id) => heap.columns[id].length > 0 && heap.names[id].toLowerCase().includes(search))
      .sort((a, b) => rank(b) - rank(a))
      .slice(0, seriesColors)
      .map((id) => heap.bytesOverTime(id));
    remove();
    remove = addChart(parent, heap.times, { title: series.length > 0 ? "Shallow size" : "No class matches", unit: "bytes", series }, link);
  };
  byId("class-controls").append(
    choices("Rank classes by", ["Largest", "Grew most"], (index) => { ranking = index; draw(); }),
    searchBox("Filter classes", (text) => { search = text; draw(); }));
  draw();
}
