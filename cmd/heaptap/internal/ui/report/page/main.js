/**
 * Decodes one of the page's gzipped, base64-encoded blocks.
 * @param {string} id
 */
function unpack(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function followTheme() {
  const toggle = byId("theme");
  /** @param {boolean} dark */
  const apply = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
    toggle.onclick = () => apply(!dark);
  };
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => apply(preference.matches);
  apply(preference.matches);
}

// A report can be read long after it was written, so the age comes from the reader's clock.
function showTimes() {
  for (const node of document.querySelectorAll("time")) {
    const time = Date.parse(node.dateTime) / 1000;
    const age = Math.max(1, Math.round(Date.now() / 1000 - time));
    node.textContent = node.id === "age" ? `${formatSeconds(age)} ago` : formatTime(time);
    node.title = node.dateTime;
  }
}

async function start() {
  followTheme();
  showTimes();
  setInterval(showTimes, 10_000);

  /** @type {[PageData, ArrayBuffer]} */
  const [data, columns] = await Promise.all([unpack("data").json(), unpack("columns").arrayBuffer()]);
  const heap = new HeapHistory(data, new Uint8Array(columns));
  showHeap(data, heap);
  if (data.snapshots.length > 0) {
    const link = showReferences(data, heap);
    for (const node of document.querySelectorAll("[data-class]")) node.replaceWith(link(node.textContent ?? ""));
    showTopClasses(heap, link);
    showHistogram(heap, link);
    showDiff(heap, link);
    showAllocations(data);
    for (const chart of data.process) addChart(byId("process-charts"), heap.times, chart);
  }
  document.body.ariaBusy = "false";
}

start().catch((error) => {
  byId("failure").hidden = false;
  throw error;
});
