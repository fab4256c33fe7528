const edgesAtFirst = 6;
const trailLength = 8;
/** The JVM allows no semicolon in a class's name. */
const trailSeparator = ";";

/**
 * The curves from a column of equally tall nodes to the class in the middle.
 * @param {Edge[]} edges
 */
function referenceWires(edges) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", `0 0 1 ${edges.length || 1}`);
  svg.setAttribute("preserveAspectRatio", "none");
  const heaviest = edges.reduce((most, edge) => Math.max(most, edge.weight), 1);
  const middle = edges.length / 2;
  edges.forEach((edge, i) => {
    const path = document.createElementNS(namespace, "path");
    path.setAttribute("d", `M0 ${i + 0.5}C.5 ${i + 0.5} .5 ${middle} 1 ${middle}`);
    path.setAttribute("stroke-width", `${1 + (5 * edge.weight) / heaviest}`);
    path.classList.toggle("growing", Boolean(edge.growing));
    svg.append(path);
  });
  return element("div", { className: "wires", ariaHidden: "true" }, svg);
}

/**
 * A link to a class in the references.
 * @param {string} className
 * @param {string[]} trail the classes that led there, and then the class itself
 * @param {...(Node | string)} children
 */
function referenceLink(className, trail, ...children) {
  return linkTo(className, {
    section: "references",
    class: trail[trail.length - 1],
    "references.via": trail.slice(-trailLength, -1).join(trailSeparator),
    "references.rows": "",
    "references.find": "",
  }, ...children);
}

/** Shows one class between its referrers and its referents. */
class ReferenceView {
  #more = new ShowMore("references.rows", edgesAtFirst);

  /**
   * @param {PageData} data
   * @param {HeapHistory} heap
   */
  constructor({ references, suspects, mainClass = "" }, heap) {
    this.references = references;
    this.heap = heap;
    this.counts = heap.histogram(references.snapshot);
    /** The classes that have an edge, in the order of the edges. */
    this.ids = new Map([...new Set(references.edges.flatMap((edge) => [edge.to, edge.from]))].map((id) => [heap.names[id], id]));
    this.usualClass = [...suspects, mainClass].find((name) => this.ids.has(name)) ?? heap.names[references.edges[0].to];

    const search = new SearchBox("references.find", "Go to a class", byId("reference-matches"));
    byId("reference-controls").append(search.node);
    byId("reference-more").append(this.#more.node);
    address.watch([search.key], () => this.#drawMatches(search.text));
    address.watch(["class", "references.via", this.#more.key], () => this.#draw());
  }

  /** @param {string} name */
  link(name) {
    return this.ids.has(name) ? referenceLink("link", [name], classLabel(name)) : classLabel(name);
  }

  /** @param {string} text */
  #drawMatches(text) {
    const names = bestMatches([...this.ids.keys()], text, (name) => name);
    listMatches(byId("reference-matches"), names, (name) => this.link(name), text && "No class with references matches");
  }

  #draw() {
    const { heap, references } = this;
    const name = address.get("class") || this.usualClass;
    const trail = [...address.get("references.via").split(trailSeparator).filter(Boolean), name];
    byId("reference-trail").replaceChildren(...trail.map((step, i) =>
      element("li", {}, referenceLink("link", trail.slice(0, i + 1), classLabel(step)))));

    const id = this.ids.get(name) ?? heap.names.indexOf(name);
    const referrers = references.edges.filter((edge) => edge.to === id);
    const referents = references.edges.filter((edge) => edge.from === id);
    const counts = id >= 0 && heap.has(id, references.snapshot) ? this.counts[id] : undefined;
    const isRoot = !counts?.objects && referents.some((edge) => edge.static);
    let about = counts ? `${formatObjects(counts.objects)} · ${formatBytes(counts.bytes)}` : "";
    let unheld = "No field that was read holds it. A root such as a thread's stack does, or too few objects to be sampled.";
    if (id < 0) [about, unheld] = ["not in this run", "Nothing"];
    if (isRoot) [about, unheld] = ["static fields only", "This is a root: static fields live as long as their class."];

    byId("reference-graph").replaceChildren(
      this.#side("referrers", referrers, trail, unheld),
      element("div", { className: "focus landing", tabIndex: -1 }, classLabel(name), span("muted", about)),
      this.#side("referents", referents, trail, "No references to other objects were recorded."));
    const limit = this.#more.limit;
    const lists = [...byId("reference-graph").querySelectorAll("ul")];
    this.#more.show(Math.max(0, referrers.length - limit) + Math.max(0, referents.length - limit), lists);
  }

  /**
   * @param {"referrers" | "referents"} side
   * @param {Edge[]} edges
   * @param {string[]} trail
   * @param {string} ifNone
   */
  #side(side, edges, trail, ifNone) {
    const shown = edges.slice(0, this.#more.limit);
    const nodes = shown.map((edge) => element("li", {}, this.#node(side === "referrers" ? edge.from : edge.to, edge, trail)));
    if (nodes.length === 0) nodes.push(element("li", { className: "muted none" }, ifNone));
    const list = element("ul", { ariaLabel: side === "referrers" ? "Held by" : "Refers to" }, ...nodes);
    return element("div", { className: `side ${side}` }, list, referenceWires(shown));
  }

  /**
   * @param {number} id
   * @param {Edge} edge
   * @param {string[]} trail
   */
  #node(id, edge, trail) {
    const name = this.heap.names[id];
    const mark = edge.atLeast ? "≥ " : edge.estimate ? "≈ " : "";
    const growth = edge.growth === 0 ? "" : (edge.estimate ? "≈ " : "") + formatChange(edge.growth, formatCount);
    const field = (edge.static ? "static " : "") + edge.field + (edge.through ? ` → ${simpleName(edge.through)}` : "");
    const weight = (mark || (edge.holdsMore ? "≈ " : "")) + formatBytes(edge.weight);
    const earlier = trail.includes(name) ? trail.slice(0, trail.indexOf(name)) : trail;
    const node = referenceLink("node", [...earlier, name],
      span("what", classLabel(name), span("tag", edge.static && id === edge.from ? "root" : "")), span("figure", mark + formatCount(edge.count)),
      element("bdi", { className: "field", title: field }, field),
      span(`figure ${edge.growing ? "grew" : "muted"}`, [growth, weight].filter(Boolean).join(" · ")));
    node.dataset.key = `${name} ${field}`;
    return node;
  }
}
