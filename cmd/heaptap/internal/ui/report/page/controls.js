// Each control shows and changes one key of the address.

const listedMatches = 12;

class SearchBox {
  /**
   * @param {string} key
   * @param {string} label
   * @param {HTMLElement} [matches] a list whose first link Enter follows
   */
  constructor(key, label, matches) {
    this.key = key;
    this.node = element("input", { type: "search", placeholder: label, ariaLabel: label, spellcheck: false });
    this.node.oninput = () => address.edit({ [key]: this.node.value });
    this.node.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || !this.text) return;
      event.preventDefault();
      matches?.querySelector("a")?.click();
    };
    address.watch([key], () => {
      if (this.node.value !== address.get(key)) this.node.value = address.get(key);
    });
  }

  /** What to look for, in lower case. */
  get text() {
    return address.get(this.key).trim().toLowerCase();
  }
}

/**
 * The items whose names contain a text. First come those that it names in full, then without their
 * package or outer class, then those with a word that starts with it. Otherwise their order stays.
 * @template T
 * @param {T[]} items
 * @param {string} text in lower case
 * @param {(item: T) => string} nameOf
 */
function bestMatches(items, text, nameOf) {
  if (!text) return [];
  /** @type {((name: string) => boolean)[]} */
  const tests = [
    (name) => name === text,
    (name) => name.endsWith(`.${text}`),
    (name) => name.endsWith(`$${text}`),
    (name) => `.${name}`.includes(`.${text}`),
    (name) => name.includes(text),
  ];
  /** @type {T[][]} */
  const ranks = tests.map(() => []);
  for (const item of items) {
    const name = nameOf(item).toLowerCase();
    if (name.includes(text)) ranks[tests.findIndex((test) => test(name))].push(item);
  }
  return ranks.flat();
}

/**
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} matches
 * @param {(match: T) => Node} link
 * @param {string} ifNone
 */
function listMatches(list, matches, link, ifNone) {
  list.replaceChildren(...matches.slice(0, listedMatches).map((match) => element("li", {}, link(match))));
  const remark = matches.length > listedMatches ? `and ${formatCount(matches.length - listedMatches)} more` : matches.length > 0 ? "" : ifNone;
  if (remark) list.append(element("li", { className: "muted" }, remark));
}

/** A row of radio buttons. The first is the usual one. */
class Choice {
  /**
   * @param {string} key
   * @param {string} title
   * @param {Record<string, string>} labels by value
   */
  constructor(key, title, labels) {
    this.key = key;
    this.values = Object.keys(labels);
    const options = this.values.map((value) => {
      const input = element("input", { type: "radio", name: key, value });
      input.dataset.key = `${key}=${value}`;
      input.onchange = () => address.set({ [key]: value === this.values[0] ? "" : value });
      address.watch([key], () => (input.checked = value === this.value));
      return element("label", {}, input, labels[value]);
    });
    this.node = element("div", { className: "choices", role: "radiogroup", ariaLabel: title }, ...options);
  }

  get value() {
    return this.values.find((value) => value === address.get(this.key)) ?? this.values[0];
  }
}

/** A button that lengthens lists. When it has shown the last rows, it hands the focus to the first of them. */
class ShowMore {
  /** @type {Element[]} */
  #lists = [];

  /**
   * @param {string} key
   * @param {number} atFirst
   */
  constructor(key, atFirst) {
    this.key = key;
    this.atFirst = atFirst;
    this.node = button("plain", () => this.#lengthen());
    this.node.dataset.key = key;
  }

  get limit() {
    return Math.max(this.atFirst, Number.parseInt(address.get(this.key)) || 0);
  }

  /**
   * @param {number} left how many rows are still hidden
   * @param {Element[]} lists
   */
  show(left, lists) {
    this.#lists = lists;
    this.node.hidden = left === 0;
    this.node.textContent = `Show more (${formatCount(left)} left)`;
  }

  #lengthen() {
    const shown = this.limit;
    address.edit({ [this.key]: `${shown * 4}` });
    const row = this.#lists.map((list) => list.children[shown]).find(Boolean);
    if (!this.node.hidden || !(row instanceof HTMLElement)) return;
    const link = row.querySelector("a");
    if (!link) row.tabIndex = -1;
    (link ?? row).focus();
  }
}
