// Text reaches the document only as text nodes and attribute values, so a class name is never markup.

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** @param {string} id */
function byId(id) {
  const node = document.getElementById(id);
  if (!node) throw new Error(`the page has no #${id}`);
  return node;
}

/**
 * @param {string} className
 * @param {...(Node | string)} children
 */
function span(className, ...children) {
  return element("span", { className }, ...children);
}

/**
 * @param {string} className
 * @param {() => void} onclick
 * @param {...(Node | string)} children
 */
function button(className, onclick, ...children) {
  return element("button", { type: "button", className, onclick }, ...children);
}

/**
 * A class name with its package toned down.
 * @param {string} name
 */
function classLabel(name) {
  const cut = name.lastIndexOf(".") + 1;
  return element("bdi", { className: "name", title: name }, span("package", name.slice(0, cut), element("wbr")), span("simple", name.slice(cut)));
}

/**
 * A bar that is filled to a share.
 * @param {number} share from 0 to 1
 */
function shareBar(share) {
  const bar = span("bar");
  bar.style.setProperty("--share", formatShare(share));
  return bar;
}
