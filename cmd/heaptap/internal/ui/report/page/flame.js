/**
 * What differs between flame graphs.
 * @typedef {object} FlameStyle
 * @property {(value: number) => string} format
 * @property {(frame: Frame) => string} colorOf a class of the style sheet
 * @property {(frame: Frame) => string} [remark] follows a frame's size
 * @property {(frame: Frame) => void} [onZoom]
 */

/** In pixels. Narrower frames are drawn as one group, unless they lead to a suspect or a listed match. */
const narrowestFrame = 6;
const packagePrefix = /\b([a-z_][a-z0-9_]*\.)+(?=[A-Z])/g;

/** @param {Frame} frame */
function shortName(frame) {
  return frame.name.replace(packagePrefix, "");
}

/** A tree drawn from the top down, with one frame widened to the whole graph, a search, and a way back to the root. */
class FlameGraph {
  #found = element("p", { className: "muted", role: "status" });
  #matches = element("ul", { className: "inline matches", ariaLabel: "Matching frames" });
  #breadcrumb = element("ol", { className: "path trail", ariaLabel: "Path from the root" });
  #graph = element("div", { className: "flame", role: "group", ariaLabel: "Flame graph. Arrow keys move between frames." });
  #readout = element("p", { className: "readout" });

  /**
   * @param {string} section has the elements `section-controls` and `section-flame`
   * @param {string} searchLabel
   */
  constructor(section, searchLabel) {
    this.zoomKey = `${section}.zoom`;
    this.search = new SearchBox(`${section}.find`, searchLabel, this.#matches);
    byId(`${section}-controls`).append(this.search.node);
    byId(`${section}-flame`).append(this.#found, this.#matches, this.#breadcrumb, this.#graph, this.#readout);
  }

  /**
   * Shows a tree, and asks for it again whenever one of the keys changes.
   * @param {string[]} keys
   * @param {() => {tree: FrameTree, style: FlameStyle}} read
   */
  watch(keys, read) {
    /** @type {ReturnType<typeof read>} */
    let shown;
    address.watch(keys, () => (shown = read()));
    address.watch([...keys, this.zoomKey, this.search.key], () => this.#draw(shown.tree, shown.style));
  }

  /**
   * @param {Frame} frame
   * @returns {Changes}
   */
  zoomTo(frame) {
    return { [this.zoomKey]: (frame.parent && frame.id) ?? "" };
  }

  /**
   * @param {FrameTree} tree
   * @param {FlameStyle} style
   */
  #draw(tree, style) {
    const zoomed = tree.find(address.get(this.zoomKey));
    const matches = this.#find(tree, style);
    const suspects = tree.frames.filter((frame) => frame.suspect).slice(0, listedMatches);
    const [matching, aboveMatch] = [new Set(matches), withAncestors(matches)];
    const alwaysDrawn = withAncestors([...suspects, ...matches.slice(0, listedMatches), zoomed.children[0] ?? zoomed]);
    const narrowest = (zoomed.value * narrowestFrame) / Math.max(this.#graph.clientWidth, 300);

    /** @type {(frame: Frame, within: number) => HTMLElement} */
    const draw = (frame, within) => {
      const isFolded = isGroup(frame) && frame !== zoomed;
      const bar = this.#bar(frame, tree, style);
      bar.tabIndex = frame === zoomed ? 0 : -1;
      bar.classList.toggle("match", matching.has(frame) || (isFolded && frame.children.some((child) => aboveMatch.has(child))));
      const children = isFolded ? [] : frame.children;
      const drawn = children.filter((child) => child.value >= narrowest || alwaysDrawn.has(child));
      const small = children.filter((child) => child.value < narrowest && !alwaysDrawn.has(child));
      if (small.length > 0) drawn.push(groupOf(small));
      const below = element("div", { className: "below" }, ...drawn.map((child) => draw(child, frame.value)));
      const node = element("div", { className: "frame" }, bar, below);
      node.style.width = `${(100 * frame.value) / within}%`;
      return node;
    };
    this.#graph.replaceChildren(draw(zoomed, zoomed.value));
    this.#graph.classList.toggle("searched", Boolean(this.search.text));
    this.#readout.textContent = describeFrame(zoomed, tree, style);
    this.#graph.onmouseleave = () => (this.#readout.textContent = describeFrame(zoomed, tree, style));
    this.#breadcrumb.replaceChildren(...pathTo(zoomed).map((frame) => {
      const link = linkTo("link", this.zoomTo(frame), element("bdi", { className: "name simple", title: frame.name }, shortName(frame)));
      link.dataset.key = `above ${frame.id}`;
      link.ariaCurrent = frame === zoomed ? "location" : null;
      return element("li", {}, link);
    }));
    style.onZoom?.(zoomed);
  }

  /**
   * Lists the frames that the search finds, or without one the suspects, and returns the former.
   * @param {FrameTree} tree
   * @param {FlameStyle} style
   */
  #find(tree, style) {
    const text = this.search.text;
    const named = bestMatches(tree.frames, text, (frame) => frame.name);
    const matching = new Set([...named, ...bestMatches(tree.frames, text, (frame) => frame.keywords ?? "")]);
    /** @type {(frame: Frame) => number} */
    const matched = (frame) => (matching.has(frame) ? frame.value : frame.children.reduce((sum, child) => sum + matched(child), 0));
    const listed = text ? [...matching] : tree.frames.filter((frame) => frame.suspect);

    if (listed.length === 0) this.#found.textContent = text && "Nothing matches.";
    else if (!text) this.#found.textContent = "Suspects, outlined below:";
    else this.#found.textContent = `Matches, with all below them: ${sizeOfFrame({ ...tree.root, value: matched(tree.root) }, tree, style)}`;
    listMatches(this.#matches, listed, (frame) => {
      const where = frame.parent?.parent ? ` in ${shortName(frame.parent)}` : "";
      const link = linkTo("link", this.zoomTo(frame), element("bdi", { className: "name simple", title: frame.name }, shortName(frame)),
        element("bdi", { className: "muted" }, `${where}, ${frame.estimate ? "≈ " : ""}${style.format(frame.value)}`));
      link.dataset.key = `match ${frame.id}`;
      return link;
    }, "");
    return [...matching];
  }

  /**
   * @param {Frame} frame
   * @param {FrameTree} tree
   * @param {FlameStyle} style
   */
  #bar(frame, tree, style) {
    const bar = button(isGroup(frame) ? "group" : style.colorOf(frame), () => address.set(this.zoomTo(frame)), shortName(frame));
    bar.classList.toggle("suspect-frame", Boolean(frame.suspect));
    bar.dataset.key = frame.id;
    bar.title = describeFrame(frame, tree, style);
    bar.onfocus = bar.onmouseenter = () => (this.#readout.textContent = bar.title);
    bar.onkeydown = (event) => this.#steer(frame, bar, event);
    return bar;
  }

  /**
   * Arrow keys walk the frames. Going up from the top widens the frame above.
   * @param {Frame} frame
   * @param {HTMLElement} bar
   * @param {KeyboardEvent} event
   */
  async #steer(frame, bar, event) {
    const node = bar.parentElement;
    /** @type {Record<string, Element | null | undefined>} */
    const moves = {
      ArrowUp: node?.parentElement?.closest(".frame"),
      ArrowDown: bar.nextElementSibling?.firstElementChild,
      ArrowLeft: node?.previousElementSibling,
      ArrowRight: node?.nextElementSibling,
    };
    if (!(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const leavesTheTop = event.key === "ArrowUp" && !moves.ArrowUp;
    if (leavesTheTop && frame.parent) await address.set(this.zoomTo(frame.parent));
    (leavesTheTop ? this.#graph : moves[event.key])?.querySelector("button")?.focus();
  }
}

/**
 * @param {Frame} frame
 * @param {FrameTree} tree
 * @param {FlameStyle} style
 */
function sizeOfFrame(frame, tree, style) {
  return `${frame.estimate ? "≈ " : ""}${style.format(frame.value)}, ${formatShare(frame.value / (tree.root.value || 1))}`;
}

/**
 * @param {Frame} frame
 * @param {FrameTree} tree
 * @param {FlameStyle} style
 */
function describeFrame(frame, tree, style) {
  const remarks = [sizeOfFrame(frame, tree, style), style.remark?.(frame), frame.suspect && "a suspect"];
  return `${isGroup(frame) ? `${formatCount(frame.children.length)} ` : ""}${frame.name}: ${remarks.filter(Boolean).join(", ")}`;
}

/** @param {string} name of a class, or of one of its fields or methods */
function isOfJDK(name) {
  return /^(java|javax|jdk|sun)\./.test(name);
}
