// The colour scheme is the reader's own and not part of a link, so the browser keeps it.

const themeKey = "heaptap.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {string | null} */
let chosenTheme = null;

/**
 * A sandboxed frame, in which ticket systems show attachments, refuses storage.
 * The choice then lasts until the page is closed.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

function showTheme() {
  const dark = chosenTheme ? chosenTheme === "dark" : systemIsDark.matches;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const toggle = byId("theme");
  toggle.textContent = dark ? "Light" : "Dark";
  toggle.onclick = () => {
    const theme = (chosenTheme = dark ? "light" : "dark");
    withStorage((storage) => storage.setItem(themeKey, theme));
    showTheme();
  };
}

function followTheme() {
  withStorage((storage) => (chosenTheme = storage.getItem(themeKey)));
  systemIsDark.onchange = showTheme;
  showTheme();
}
