const graphPage = 6;
const trailLength = 8;

/**
 * The curves from a column of equally tall nodes to the class in the middle.
 * @param {Edge[]} edges
 */
function graphWires(edges) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", `0 0 1 ${edges.length || 1}`);
  svg.setAttribute("preserveAspectRatio", "none");
  const heaviest = edges.reduce((most, edge) => Math.max(most, edge.bytes), 1);
  const middle = edges.length / 2;
  edges.forEach((edge, i) => {
    const path = document.createElementNS(namespace, "path");
    path.setAttribute("d", `M0 ${i + 0.5}C.5 ${i + 0.5} .5 ${middle} 1 ${middle}`);
    path.setAttribute("stroke-width", `${1 + (5 * edge.bytes) / heaviest}`);
    path.classList.toggle("growing", Boolean(edge.growing));
    svg.append(path);
  });
  return element("div", { className: "wires", ariaHidden: "true" }, svg);
}

/** Shows one class between its referrers and its referents. */
class ReferenceGraph {
  /** @type {number[]} */
  #trail = [];
  #limit = graphPage;
  #focus = element("div", { className: "focus", tabIndex: -1 });

  /**
   * @param {GraphData} graph
   * @param {HeapHistory} heap
   */
  constructor(graph, heap) {
    this.graph = graph;
    this.heap = heap;
    this.counts = heap.histogram(graph.snapshot);
  }

  /**
   * Moves to a class, and takes the keyboard there.
   * @param {number} id
   */
  visit(id) {
    this.show(id);
    byId("references").scrollIntoView();
    this.#focus.focus({ preventScroll: true });
  }

  /** @param {number} id */
  show(id) {
    const seen = this.#trail.indexOf(id);
    this.#trail = seen < 0 ? [...this.#trail, id].slice(-trailLength) : this.#trail.slice(0, seen + 1);
    this.#limit = graphPage;
    this.#draw(id);
  }

  /** @param {number} id */
  #draw(id) {
    const { heap, graph } = this;
    byId("graph-trail").replaceChildren(...this.#trail.map((step) =>
      element("li", {}, button("link", () => this.visit(step), classLabel(heap.names[step])))));

    const { objects, bytes } = this.counts[id];
    this.#focus.replaceChildren(classLabel(heap.names[id]),
      span("muted", heap.has(id, graph.snapshot) ? `${formatCount(objects)} objects · ${formatBytes(bytes)}` : ""));
    const referrers = graph.edges.filter((edge) => edge.to === id);
    const referents = graph.edges.filter((edge) => edge.from === id);
    byId("graph").replaceChildren(this.#side("referrers", referrers), this.#focus, this.#side("referents", referents));

    const hidden = Math.max(0, referrers.length - this.#limit) + Math.max(0, referents.length - this.#limit);
    const more = byId("graph-more");
    more.hidden = hidden === 0;
    more.textContent = `Show more (${formatCount(hidden)} left)`;
    more.onclick = () => { this.#limit *= 3; this.#draw(id); };
  }

  /**
   * @param {"referrers" | "referents"} side
   * @param {Edge[]} edges
   */
  #side(side, edges) {
    const shown = edges.slice(0, this.#limit);
    const nodes = shown.map((edge) => element("li", {}, this.#node(side === "referrers" ? edge.from : edge.to, edge)));
    if (nodes.length === 0) nodes.push(element("li", { className: "muted none" }, `No ${side} recorded`));
    return element("div", { className: `side ${side}` }, element("ul", { ariaLabel: side }, ...nodes), graphWires(shown));
  }

  /**
   * @param {number} id
   * @param {Edge} edge
   */
  #node(id, edge) {
    const mark = edge.atLeast ? "≥ " : edge.estimate ? "≈ " : "";
    const growth = edge.growth === 0 ? "" : (edge.estimate ? "≈ " : "") + formatChange(edge.growth, formatCount);
    const field = edge.through ? `${edge.field} → ${edge.through.slice(edge.through.lastIndexOf(".") + 1)}` : edge.field;
    return button("node", () => this.visit(id),
      classLabel(this.heap.names[id]), span("figure", mark + formatCount(edge.count)),
      element("bdi", { className: "field", title: field }, field), span(`figure ${edge.growing ? "grew" : "muted"}`, growth));
  }
}

/**
 * @param {PageData} data
 * @param {HeapHistory} heap
 * @returns {(name: string) => Node} labels a class, as a link into the graph if it is there
 */
function showReferences({ graph, suspects }, heap) {
  if (graph.edges.length === 0) return classLabel;
  const view = new ReferenceGraph(graph, heap);
  const ids = new Map([...new Set(graph.edges.flatMap((edge) => [edge.to, edge.from]))].map((id) => [heap.names[id], id]));
  view.show(ids.get(suspects.find((name) => ids.has(name)) ?? "") ?? graph.edges[0].to);

  /** @param {string} name */
  const link = (name) => {
    const id = ids.get(name);
    return id === undefined ? classLabel(name) : button("link", () => view.visit(id), classLabel(name));
  };
  const matches = byId("graph-matches");
  byId("graph-controls").append(searchBox("Go to a class", (text) => {
    const names = text ? [...ids.keys()].filter((name) => name.toLowerCase().includes(text)) : [];
    matches.replaceChildren(...names.slice(0, 12).map((name) => element("li", {}, link(name))));
    if (text && names.length === 0) matches.append(element("li", { className: "muted" }, "No class matches"));
  }));
  return link;
}
