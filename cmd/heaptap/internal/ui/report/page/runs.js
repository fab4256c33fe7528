/**
 * Decodes one of a run's gzipped, base64-encoded blocks.
 * @param {ParentNode} run
 * @param {string} id
 */
function unpack(run, id) {
  const text = atob(run.querySelector(`#${id}`)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * Puts the run that the address names on the page. A file has each run's markup in it, and
 * `heaptap serve` gives one at a time.
 */
class Runs {
  #isLive = "live" in document.body.dataset;
  /** The runs as they were written, by key. The empty key is the one that the page opens on. */
  #written = new Map([["", /** @type {HTMLElement} */ (byId("run").cloneNode(true))]]);
  /** @type {string | undefined} */
  #asked;
  /** The run that was last shown for an address that names none. */
  #usual = byId("run").dataset.run;
  /** @type {Promise<void> | undefined} */
  #changing;

  /** @param {(data: PageData, heap: HeapHistory) => void} addViews */
  constructor(addViews) {
    this.addViews = addViews;
    for (const template of document.querySelectorAll("template")) {
      const run = /** @type {HTMLElement} */ (template.content.firstElementChild);
      this.#written.set(run.dataset.run ?? "", run);
    }
    if (this.#isLive) keepCurrent(() => this.#update());
  }

  /** Changes to the run in the address. It returns nothing if that is on the page already. */
  change() {
    const key = address.get("run");
    const isShown = this.#asked !== undefined && !this.#changing && (key || this.#usual) === byId("run").dataset.run;
    if (key !== this.#asked && !isShown) {
      const changing = (this.#changing = this.#load(key).finally(() => {
        if (this.#changing === changing) this.#changing = undefined;
      }));
    }
    if (isShown && key !== this.#asked) byId("no-such-run").hidden = true;
    this.#asked = key;
    return this.#changing;
  }

  /** @param {string} key */
  async #load(key) {
    const usual = /** @type {HTMLElement} */ (this.#written.get(""));
    const written = this.#written.get(key === usual.dataset.run ? "" : key);
    const isFirst = this.#asked === undefined;
    const fetched = this.#isLive && !(isFirst && written) ? await this.#fetch(key) : undefined;
    await this.#show(fetched ?? written ?? usual, key);
  }

  async #update() {
    const key = address.get("run");
    const run = this.#changing ? undefined : await this.#fetch(key, byId("run").dataset.version);
    if (run && !readerIsBusy()) await this.#show(run, key);
  }

  /**
   * @param {string} key
   * @param {string} [version]
   */
  async #fetch(key, version) {
    const url = new URL(location.href);
    url.searchParams.set("jvm", document.body.dataset.live ?? "");
    url.searchParams.set("run", key);
    return (await fetchPage(url, version))?.getElementById("run");
  }

  /**
   * @param {HTMLElement} run
   * @param {string} key what the address asked for
   */
  async #show(run, key) {
    /** @type {[PageData, ArrayBuffer]} */
    const [data, columns] = await Promise.all([unpack(run, "data").json(), unpack(run, "columns").arrayBuffer()]);
    if (key !== address.get("run") && run.dataset.run !== address.get("run")) return; // the reader has moved on
    if (!key) this.#usual = run.dataset.run;
    keepingPlace(() => {
      byId("run").replaceWith(document.importNode(run, true));
      document.title = run.dataset.title ?? "";
      byId("no-such-run").hidden = !key || key === run.dataset.run;
      const chooser = document.querySelector("select");
      if (chooser) chooser.onchange = () => address.set({ run: chooser.value });
      address.run = this.#isLive || chooser ? run.dataset.run ?? "" : "";
      address.forgetViews();
      this.addViews(data, new HeapHistory(data, new Uint8Array(columns)));
      address.draw();
    });
  }
}
