const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} count */
function formatCount(count) {
  return wholeNumber.format(count);
}

/** @param {number} count */
function formatObjects(count) {
  return count === 1 ? "1 object" : `${formatCount(count)} objects`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 999.5 && unit < units.length - 1; unit++) bytes /= 1000;
  return `${threeDigits.format(bytes)} ${units[unit]}`;
}

/** @param {number} seconds */
function formatSeconds(seconds) {
  if (seconds < 1) return `${threeDigits.format(seconds * 1000)} ms`;
  if (seconds < 120) return `${threeDigits.format(seconds)} s`;
  if (seconds < 2 * 3600) return `${formatCount(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${formatCount(seconds / 3600)} h`;
  return `${formatCount(seconds / 86400)} days`;
}

/** @param {number} time */
function formatTime(time) {
  return dateAndTime.format(time * 1000);
}

/** @param {string} className */
function simpleName(className) {
  return className.slice(className.lastIndexOf(".") + 1);
}

/** @param {number} share from 0 to 1 */
function formatShare(share) {
  return `${(share * 100).toFixed(1)}%`;
}

/**
 * @param {number} change
 * @param {(value: number) => string} format
 */
function formatChange(change, format) {
  return change === 0 ? "0" : (change > 0 ? "+" : "−") + format(Math.abs(change));
}

/**
 * @param {number} change
 * @param {(value: number) => string} format
 */
function changeLabel(change, format) {
  return span(change > 0 ? "grew" : change < 0 ? "shrank" : "muted", formatChange(change, format));
}

/** @type {Record<Unit, (value: number) => string>} */
const formatters = { bytes: formatBytes, count: formatCount, seconds: formatSeconds };

// A page can be read long after it was written, so an age comes from the reader's clock.
function showTimes() {
  for (const node of document.querySelectorAll("time")) {
    const time = Date.parse(node.dateTime) / 1000;
    const age = Math.max(1, Math.round(Date.now() / 1000 - time));
    const text = node.classList.contains("age") ? `${formatSeconds(age)} ago` : formatTime(time);
    if (node.textContent !== text) node.textContent = text;
    node.title = node.dateTime;
  }
}
