/**
 * One row of a class table. The remainder, which sums the classes that the page lacks, has no name.
 * @typedef {{name?: string, objects: number, bytes: number, addedObjects: number, addedBytes: number}} ClassRow
 */

/**
 * @typedef {object} NumberColumn
 * @property {string} key its name in the address
 * @property {string} title
 * @property {(row: ClassRow) => number} value
 * @property {(value: number) => Node | string} cell
 */

const rowsAtFirst = 15;
const byName = new Intl.Collator("en").compare;

/** A sortable, searchable table that puts only the rows asked for into the document. */
class ClassTable {
  #body = element("tbody");
  #count = element("span", { className: "muted", role: "status" });

  /**
   * @param {string} section
   * @param {(name: string) => Node} link
   * @param {string} usualSort
   * @param {NumberColumn[]} columns
   */
  constructor(section, link, usualSort, columns) {
    this.link = link;
    this.usualSort = usualSort;
    this.columns = columns;
    this.sortKey = `${section}.sort`;
    this.search = new SearchBox(`${section}.find`, "Search classes");
    this.more = new ShowMore(`${section}.rows`, rowsAtFirst);
    this.headers = new Map([{ key: "class", title: "Class" }, ...columns].map(({ key, title }) =>
      [key, element("th", { scope: "col" }, button("sort", () => this.#sortBy(key), title))]));
    const head = element("thead", {}, element("tr", {}, ...this.headers.values()));
    byId(`${section}-table`).append(
      element("table", { className: `stacks of-${columns.length}` }, head, this.#body),
      element("div", { className: "table-foot" }, this.#count, this.more.node));
  }

  /**
   * Shows the rows, and asks for them again whenever one of the keys changes.
   * @param {string[]} keys
   * @param {() => ClassRow[]} readRows
   */
  watch(keys, readRows) {
    /** @type {ClassRow[]} */
    let rows = [];
    address.watch(keys, () => (rows = readRows()));
    address.watch([...keys, this.sortKey, this.search.key, this.more.key], () => this.#draw(rows));
  }

  /** Numbers sort downwards and names upwards. In the address, a minus sign reverses that. */
  get #order() {
    const sort = address.get(this.sortKey);
    const key = sort.replace(/^-/, "");
    return this.headers.has(key) ? { key, reversed: key !== sort } : { key: this.usualSort, reversed: false };
  }

  /** @param {string} key */
  #sortBy(key) {
    const sort = key === this.#order.key && !this.#order.reversed ? `-${key}` : key;
    address.set({ [this.sortKey]: sort === this.usualSort ? "" : sort });
  }

  /** @param {ClassRow[]} rows */
  #draw(rows) {
    const [order, wanted] = [this.#order, this.search.text];
    const column = this.columns.find(({ key }) => key === order.key);
    const descending = Boolean(column) !== order.reversed;
    /** @type {(a: ClassRow, b: ClassRow) => number} */
    const ascending = (a, b) => (column ? column.value(a) - column.value(b) : byName(a.name ?? "", b.name ?? ""));
    const matches = rows
      .filter((row) => row.name?.toLowerCase().includes(wanted))
      .sort((a, b) => (descending ? ascending(b, a) : ascending(a, b)));
    const shown = matches.slice(0, this.more.limit);
    const remainder = rows.filter((row) => row.name === undefined);

    this.#body.replaceChildren(...[...shown, ...remainder].map((row) => element("tr", {},
      element("th", { scope: "row" }, row.name === undefined ? span("muted", "Smaller classes, together") : this.link(row.name)),
      ...this.columns.map(({ value, cell }) => element("td", {}, cell(value(row)))))));
    for (const [key, header] of this.headers) header.ariaSort = key !== order.key ? null : descending ? "descending" : "ascending";
    this.#count.textContent = matches.length > 0 ? `${formatCount(shown.length)} of ${formatCount(matches.length)} classes` : "No classes";
    this.more.show(matches.length - shown.length, [this.#body]);
  }
}
