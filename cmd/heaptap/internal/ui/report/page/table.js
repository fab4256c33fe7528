/**
 * One row of a class table. The remainder, which sums the classes that the page lacks, has no name.
 * @typedef {{name?: string, objects: number, bytes: number, addedObjects: number, addedBytes: number}} ClassRow
 */

/**
 * @typedef {object} NumberColumn
 * @property {string} title
 * @property {(row: ClassRow) => number} value
 * @property {(value: number) => Node | string} cell
 */

const tablePage = 15;

/** A sortable, searchable table that puts only the rows asked for into the document. */
class ClassTable {
  /** @type {ClassRow[]} */
  #rows = [];
  #search = "";
  #limit = tablePage;
  #descending = true;
  #body = element("tbody");
  #count = element("span", { className: "muted", role: "status" });
  #more = button("plain", () => { this.#limit *= 4; this.#draw(); }, "Show more");

  /**
   * @param {HTMLElement} parent
   * @param {NumberColumn[]} columns
   * @param {number} sortedBy counts the class column as 0
   * @param {(name: string) => Node} link
   */
  constructor(parent, columns, sortedBy, link) {
    this.columns = columns;
    this.sortedBy = sortedBy;
    this.link = link;
    this.headers = ["Class", ...columns.map((column) => column.title)].map((title, i) =>
      element("th", { scope: "col" }, button("sort", () => this.#sortBy(i), title)));
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.#body);
    parent.append(element("div", { className: "scroll" }, table), element("div", { className: "table-foot" }, this.#count, this.#more));
    this.searchBox = searchBox("Search classes", (text) => {
      this.#search = text;
      this.#limit = tablePage;
      this.#draw();
    });
  }

  /** @param {ClassRow[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /** @param {number} column */
  #sortBy(column) {
    this.#descending = column === this.sortedBy ? !this.#descending : column > 0;
    this.sortedBy = column;
    this.#draw();
  }

  #draw() {
    const column = this.columns[this.sortedBy - 1];
    const byName = new Intl.Collator("en").compare;
    const direction = this.#descending ? -1 : 1;
    const matches = this.#rows
      .filter((row) => row.name?.toLowerCase().includes(this.#search))
      .sort((a, b) => direction * (column ? column.value(a) - column.value(b) : byName(a.name ?? "", b.name ?? "")));
    const shown = matches.slice(0, this.#limit);
    const remainder = this.#rows.filter((row) => row.name === undefined);

    this.#body.replaceChildren(...[...shown, ...remainder].map((row) => element("tr", {},
      element("th", { scope: "row" }, row.name === undefined ? span("muted", "Smaller classes, together") : this.link(row.name)),
      ...this.columns.map(({ value, cell }) => element("td", {}, cell(value(row)))))));
    this.headers.forEach((header, i) => {
      header.ariaSort = i !== this.sortedBy ? null : this.#descending ? "descending" : "ascending";
    });
    this.#count.textContent = matches.length > 0 ? `${formatCount(shown.length)} of ${formatCount(matches.length)} classes` : "No classes";
    this.#more.hidden = shown.length === matches.length;
  }
}
