/**
 * @param {PageData} data
 * @param {HeapHistory} heap
 */
function addViews(data, heap) {
  showTheme();
  showTimes();
  showLiveStatus();
  const references = data.references.edges.length > 0 ? new ReferenceView(data, heap) : undefined;
  /** @param {string} name */
  const link = (name) => references?.link(name) ?? classLabel(name);
  for (const node of document.querySelectorAll("[data-class]")) node.replaceWith(link(node.textContent ?? ""));

  showProcess(data);
  if (data.ownership) new OwnershipView(data.ownership, link);
  showHeap(data, heap);
  if (document.getElementById("classes")) showTopClasses(heap, link);
  if (document.getElementById("histogram")) showHistogram(heap, link);
  if (document.getElementById("diff")) showDiff(heap, link);
  showAllocations(data);
  address.watch(["time", "classes.sort", "classes.find"], refitCharts);
}

async function start() {
  followTheme();
  setInterval(showTimes, 1000);
  addEventListener("resize", refitCharts);
  new MutationObserver(refitCharts).observe(document.documentElement, { attributeFilter: ["data-theme"] });

  const runs = new Runs(addViews);
  address.changeRun = () => runs.change();
  await address.follow();
  document.body.ariaBusy = "false";
}

start().catch((error) => {
  byId("failure").hidden = false;
  throw error;
});
