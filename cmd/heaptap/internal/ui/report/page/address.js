// The page has one state, which is its address: `#section?key=value&…`. Controls change the
// address, and views are drawn from it. A key such as `diff.from` belongs to that section.

/** @typedef {Record<string, string>} Changes new values by key. An empty one removes its key. */

class Address {
  #state = Address.#parse();
  /** @type {{keys: string[], draw: () => void, drawnFor?: string}[]} */
  #views = [];
  /** The keys that the newest entry of the browser's history is still collecting edits of. */
  #editing = "";
  #scrollTimer = 0;

  /** The run to name in every address that has anything else, so that a restart does not change its meaning. */
  run = "";
  /**
   * Makes sure that the run in the address is the one on the page.
   * @type {() => Promise<void> | undefined}
   */
  changeRun = () => undefined;

  static #parse() {
    const [section, ...query] = location.hash.slice(1).split("?");
    const state = new URLSearchParams(query.join("?"));
    if (section) state.set("section", section);
    return state;
  }

  /** @param {URLSearchParams} state */
  static #spell(state) {
    const query = new URLSearchParams(state);
    query.delete("section");
    return `#${state.get("section") ?? ""}${`${query}` && "?"}${query}`;
  }

  /** @param {string} key */
  get(key) {
    return this.#state.get(key) ?? "";
  }

  /**
   * Adds a view, which is drawn at first and whenever one of the keys changes.
   * @param {string[]} keys
   * @param {() => void} draw
   */
  watch(keys, draw) {
    this.#views.push({ keys, draw });
  }

  forgetViews() {
    this.#views = [];
  }

  /** Draws the views that are out of date, and points each link at its change of the present state. */
  draw() {
    for (const view of this.#views) {
      const values = JSON.stringify(view.keys.map((key) => this.get(key)));
      if (values !== view.drawnFor) view.draw();
      view.drawnFor = values;
    }
    for (const link of document.querySelectorAll("a[data-go]")) link.setAttribute("href", Address.#spell(this.#with(changesOf(link))));
  }

  /**
   * Takes a step that Back undoes. If it names a section, the page scrolls there.
   * @param {Changes} changes
   */
  async set(changes) {
    await this.#step(changes, "");
    if (!("section" in changes)) return;
    const section = this.#scrollToSection();
    this.#notePlace();
    /** @type {HTMLElement | null | undefined} */ (section?.querySelector(".landing") ?? section)?.focus({ preventScroll: true });
  }

  /**
   * Like set, for typing and dragging: edits of the same keys in a row are one step.
   * @param {Changes} changes
   */
  edit(changes) {
    this.#step(changes, Object.keys(changes).join());
  }

  /** Shows what the address names, and from then on follows links, scrolling, Back and Forward. */
  async follow() {
    history.scrollRestoration = "manual";
    await this.#arrive();
    addEventListener("popstate", () => this.#arrive());
    addEventListener("scroll", () => {
      clearTimeout(this.#scrollTimer);
      this.#scrollTimer = setTimeout(() => this.#notePlace(), 150);
    });
    addEventListener("click", (event) => {
      const link = event.target instanceof Element && event.target.closest("a[data-go]");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      this.set(changesOf(link));
    });
  }

  /** @param {Changes} changes */
  #with(changes) {
    // Snapshots, times and frames of one run mean nothing in another.
    const isOtherRun = "run" in changes;
    const state = new URLSearchParams([...this.#state].filter(([key]) => !isOtherRun || !/^time$|\.(at|from|to|zoom)$/.test(key)));
    for (const [key, value] of Object.entries(changes)) {
      if (key.includes(".") && !("section" in changes)) state.set("section", key.split(".")[0]);
      if (value) state.set(key, value);
      else state.delete(key);
    }
    if (this.run && !state.has("run") && `${state}`) state.set("run", this.run);
    return state;
  }

  /**
   * @param {Changes} changes
   * @param {string} editing
   */
  #step(changes, editing) {
    const before = { address: Address.#spell(this.#state), place: scrollPlace() };
    this.#state = this.#with(changes);
    const isNewStep = Address.#spell(this.#state) !== before.address && (!editing || editing !== this.#editing);
    this.#editing = editing;
    if (isNewStep) {
      history.replaceState({ place: before.place }, "");
      history.pushState({ place: before.place }, "", Address.#spell(this.#state));
    } else {
      history.replaceState({ place: before.place }, "", Address.#spell(this.#state));
    }
    return this.#show();
  }

  #show() {
    return this.changeRun() ?? keepingFocus(() => this.draw());
  }

  async #arrive() {
    clearTimeout(this.#scrollTimer);
    /** @type {{place?: ScrollPlace} | null} */
    const visited = history.state;
    this.#state = Address.#parse();
    this.#editing = "";
    await this.#show();
    if (visited) scrollToPlace(visited.place);
    else this.#scrollToSection();
  }

  #scrollToSection() {
    const section = document.getElementById(this.get("section"));
    if (section) section.scrollIntoView();
    else scrollTo(0, 0);
    return section;
  }

  /** Keeps the scroll position for Back and reload, and names the section in sight once the named one has left. */
  #notePlace() {
    const place = scrollPlace();
    const named = document.getElementById(this.get("section"))?.getBoundingClientRect();
    const isInSight = named && named.bottom > readingLine && named.top < innerHeight - readingLine;
    if (!isInSight && (place || named)) {
      this.#state = this.#with({ section: place?.id ?? "" });
      this.draw();
    }
    history.replaceState({ place }, "", `${this.#state}` ? Address.#spell(this.#state) : location.pathname + location.search);
  }
}

const address = new Address();

/**
 * @param {Element} link
 * @returns {Changes}
 */
function changesOf(link) {
  return Object.fromEntries(new URLSearchParams(link.getAttribute("data-go") ?? ""));
}

/**
 * A link that changes some keys of the address, and keeps the others.
 * @param {string} className
 * @param {Changes} changes
 * @param {...(Node | string)} children
 */
function linkTo(className, changes, ...children) {
  const link = element("a", { className, href: "#" }, ...children);
  link.dataset.go = `${new URLSearchParams(changes)}`;
  return link;
}
