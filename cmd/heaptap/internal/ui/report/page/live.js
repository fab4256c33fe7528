// Keeps a page of `heaptap serve` current.

const pollMilliseconds = 2000;
/** After an update, the server and the browser rest for this many times as long as it took. */
const restFactor = 5;

let liveStatus = { text: "Live", isTrouble: false };

function showLiveStatus() {
  const node = document.getElementById("live");
  if (node && node.textContent !== liveStatus.text) node.textContent = liveStatus.text;
  node?.classList.toggle("trouble", liveStatus.isTrouble);
}

/**
 * Asks the server for a page. It gives nothing if the page still has that version, or is not to be had.
 * @param {URL} url
 * @param {string} [version]
 * @returns {Promise<Document | undefined>}
 */
async function fetchPage(url, version) {
  try {
    const response = await fetch(url, { cache: "no-store", headers: version ? { "If-None-Match": `"${version}"` } : {} });
    const text = await response.text();
    if (response.ok || response.status === 304) liveStatus = { text: "Live", isTrouble: false };
    else liveStatus = { text: response.status === 404 ? "File is gone" : `Server error ${response.status}`, isTrouble: true };
    return response.ok ? new DOMParser().parseFromString(text, "text/html") : undefined;
  } catch {
    liveStatus = { text: "Not connected", isTrouble: true };
    return undefined;
  } finally {
    showLiveStatus();
  }
}

/** An update would end a drag, close an open list, or drop the text that is about to be copied. */
function readerIsBusy() {
  const isChoosing = CSS.supports("selector(:open)") && document.querySelector("select:open") !== null;
  const isSelecting = getSelection()?.type === "Range" && !(document.activeElement instanceof HTMLInputElement);
  return isChoosing || isSelecting || document.querySelector("main:active") !== null;
}

/**
 * Updates the page again and again, while it is in sight.
 * @param {() => Promise<void>} update
 */
async function keepCurrent(update) {
  for (let took = 0; ;) {
    await new Promise((wake) => setTimeout(wake, Math.max(pollMilliseconds, restFactor * took)));
    const start = performance.now();
    if (readerIsBusy()) {
      liveStatus = { text: "Paused", isTrouble: true };
      showLiveStatus();
    } else if (!document.hidden) {
      await update();
    }
    took = performance.now() - start;
  }
}
