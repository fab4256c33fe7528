// The reader's place in the page: how far it is scrolled, what has the focus, and what is unfolded.
// It is described without nodes, so that it can be found again after a redraw.

/** @typedef {{id: string, top: number}} ScrollPlace an element, and how far below the window's top it starts */

/** Just below the top bar. */
const readingLine = 80;
const controlSelector = "a, button, input, select, summary, nav, [tabindex]";

/** @returns {ScrollPlace | undefined} nothing at the top of the page */
function scrollPlace() {
  if (scrollY === 0) return undefined;
  const anchors = [...document.querySelectorAll("section[id], tr[id]")];
  const anchor = anchors.findLast((node) => node.getBoundingClientRect().top <= readingLine) ?? anchors[0];
  return anchor && { id: anchor.id, top: anchor.getBoundingClientRect().top };
}

/** @param {ScrollPlace | undefined} place */
function scrollToPlace(place) {
  const anchor = place && document.getElementById(place.id);
  if (!place) scrollTo(0, 0);
  else if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - place.top);
}

/**
 * Returns a function that finds the control that has taken this one's place.
 * @param {HTMLElement} control
 * @returns {() => HTMLElement | undefined}
 */
function rememberControl(control) {
  /** @param {HTMLElement} node */
  const keyOf = (node) => node.dataset.key ?? (node.id || node.ariaLabel || node.textContent);
  const [key, within] = [keyOf(control), control.closest("section, tr[id]")?.id ?? ""];
  const lookalikes = () => /** @type {HTMLElement[]} */ ([...(document.getElementById(within) ?? document).querySelectorAll(controlSelector)])
    .filter((node) => keyOf(node) === key);
  const position = Math.max(0, lookalikes().indexOf(control));
  return () => lookalikes()[position];
}

/**
 * Redraws, and gives the focus back to the same control, or else to its section.
 * @param {() => void} redraw
 */
function keepingFocus(redraw) {
  const before = document.activeElement;
  if (!(before instanceof HTMLElement) || before === document.body) return redraw();
  const [find, section] = [rememberControl(before), before.closest("section")?.id ?? ""];
  const typing = before instanceof HTMLInputElement && ["search", "number"].includes(before.type) && before.value !== before.defaultValue
    ? { text: before.value, start: before.selectionStart, end: before.selectionEnd } : undefined;
  redraw();
  if (document.activeElement !== document.body && document.activeElement?.checkVisibility()) return;

  const after = find();
  (after?.checkVisibility() ? after : document.getElementById(section))?.focus({ preventScroll: true });
  if (typing && after instanceof HTMLInputElement) {
    after.value = ""; // so that the caret moves to the end of a number, which has no selection
    after.value = typing.text;
    if (typing.start !== null) after.setSelectionRange(typing.start, typing.end);
  }
}

/**
 * Replaces the page's content, and puts the reader back where they were.
 * @param {() => void} redraw
 */
function keepingPlace(redraw) {
  const place = scrollPlace();
  const unfolded = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("details[open] > summary")]).map(rememberControl);
  const scrolled = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("nav, [tabindex]")])
    .filter((box) => box.scrollTop > 0 || box.scrollLeft > 0)
    .map((box) => ({ find: rememberControl(box), left: box.scrollLeft, top: box.scrollTop }));
  keepingFocus(() => {
    redraw();
    for (const find of unfolded) find()?.parentElement?.setAttribute("open", "");
  });
  for (const { find, left, top } of scrolled) find()?.scrollTo(left, top);
  scrollToPlace(place);
}
