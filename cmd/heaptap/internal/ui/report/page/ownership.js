const pathSeparator = " > ";

/** The ownership tree as a flame graph, beside all that is known of the chosen frame. */
class OwnershipView {
  /** @type {Map<Frame, {node: OwnerNode, path: string}>} */
  #owners = new Map();
  #flame = new FlameGraph("ownership", "Search the tree");

  /**
   * @param {OwnershipData} ownership
   * @param {(name: string) => Node} classLink
   */
  constructor({ root, compared }, classLink) {
    this.compared = compared;
    this.classLink = classLink;
    this.tree = new FrameTree(this.#frameOf(root, ""));
    /** @type {FlameStyle} */
    const style = {
      format: formatBytes,
      colorOf: (frame) => this.#colorOf(frame),
      remark: (frame) => (compared ? `changed by ${formatChange(this.#growthOf(frame), formatBytes)}` : ""),
      onZoom: (frame) => this.#describe(frame),
    };
    this.#flame.watch([], () => ({ tree: this.tree, style }));
    for (const node of document.querySelectorAll("[data-holder]")) node.replaceWith(this.#holderLink(node.textContent ?? ""));
  }

  /**
   * @param {OwnerNode} node
   * @param {string} parentPath
   * @returns {Frame}
   */
  #frameOf(node, parentPath) {
    const path = node.continues ? parentPath + pathSeparator + node.path : node.path;
    const children = (node.children ?? []).map((child) => this.#frameOf(child, path));
    const keywords = path ? [node.holder, ...(node.ownClasses ?? [])].join(" ") : "";
    const frame = { name: node.label || "the live heap", value: node.bytes, suspect: node.suspect, keywords, children };
    this.#owners.set(frame, { node, path });
    return frame;
  }

  /**
   * @param {Frame} frame
   * @returns {number}
   */
  #growthOf(frame) {
    return this.#owners.get(frame)?.node.growth ?? frame.children.reduce((sum, child) => sum + this.#growthOf(child), 0);
  }

  /** @param {Frame} frame */
  #colorOf(frame) {
    if (!this.compared) return isOfJDK(this.#owners.get(frame)?.node.holder ?? "java.") ? "jdk" : "";
    const growth = this.#growthOf(frame);
    const before = frame.value - growth;
    if (Math.abs(growth) <= before / 100) return "steady";
    return growth < 0 ? "shrunk" : growth >= before / 4 ? "grew-much" : "grew-some";
  }

  /**
   * A link to a holder's largest frame, if the tree has one.
   * @param {string} holder
   */
  #holderLink(holder) {
    const frame = this.tree.frames.find((other) => this.#owners.get(other)?.node.holder === holder);
    return frame ? linkTo("link", { section: "ownership", ...this.#flame.zoomTo(frame) }, classLabel(holder)) : classLabel(holder);
  }

  /** @param {Frame} frame */
  #describe(frame) {
    const { node, path } = this.#owners.get(frame) ?? {};
    const facts = element("dl");
    /** @type {(title: string, ...content: (Node | string)[]) => void} */
    const addFact = (title, ...content) => facts.append(element("dt", {}, title), element("dd", {}, ...content));

    const objects = node ? ` in ${formatObjects(node.objects)}` : "";
    addFact("Holds", `${formatBytes(frame.value)}${objects}, ${formatShare(frame.value / (this.tree.root.value || 1))}`);
    if (this.compared) addFact("Since the earlier graph", changeLabel(this.#growthOf(frame), formatBytes));
    if (path) {
      const steps = path.split(pathSeparator).map((step) => element("li", {}, element("code", {}, element("bdi", {}, step))));
      addFact("Path", element("ol", { className: "path" }, ...steps));
    }
    if (node?.holder) {
      const others = (node.alsoHeldBy ?? []).map((other) => element("li", {}, this.#holderLink(other)));
      addFact("Letting go frees", formatBytes(node.frees), node.frees > node.bytes ? ", since other paths pass through it too" : "");
      const together = node.freesWith > node.frees ? `If these let go too, that frees ${formatBytes(node.freesWith)}.` : "";
      if (others.length > 0) addFact("Also held by", element("ul", {}, ...others), together);
    }
    byId("owner").replaceChildren(element("h3", {}, element("bdi", { className: "name" }, node?.holder ?? frame.name)), facts);
    if (node?.classes) byId("owner").append(this.#classTable(node.classes));
  }

  /** @param {NonNullable<OwnerNode["classes"]>} classes */
  #classTable(classes) {
    const titles = ["Largest classes", "Objects", "Bytes"].map((title) => element("th", { scope: "col" }, title));
    const rows = classes.map(({ name, objects, bytes }) => element("tr", {},
      element("th", { scope: "row" }, this.classLink(name)), element("td", {}, formatCount(objects)), element("td", {}, formatBytes(bytes))));
    return element("table", {}, element("thead", {}, element("tr", {}, ...titles)), element("tbody", {}, ...rows));
  }
}
