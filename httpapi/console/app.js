// The frame: which page is shown, the theme and the token.

import { tokenItem } from "./api.js";
import { boardsPage } from "./boards.js";
import { fill } from "./dom.js";
import { keysPage } from "./keys.js";
import { limitsPage } from "./limits.js";
import { luaPage } from "./lua.js";
import { referencePage } from "./reference.js";

/** @type {Map<string, (leaving: AbortSignal) => Node[]>} */
const pages = new Map([
  ["#limits", limitsPage], ["#boards", boardsPage], ["#keys", keysPage], ["#lua", luaPage], ["#api", referencePage],
]);

const [main] = document.getElementsByTagName("main");
const [dialog] = document.getElementsByTagName("dialog");
const [tokenInput] = dialog.getElementsByTagName("input");
const themeItem = "tollboard-theme";
let shown = new AbortController();
let askedForToken = false;

function show() {
  shown.abort();
  shown = new AbortController();
  askedForToken = false;
  const hash = pages.has(location.hash) ? location.hash : "#limits";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === hash ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Tollboard`;
  }
  fill(main, ...(pages.get(hash)?.(shown.signal) ?? []));
}

function askForToken() {
  askedForToken = true;
  dialog.returnValue = tokenInput.value = "";
  dialog.showModal();
}

dialog.addEventListener("close", () => {
  if (dialog.returnValue !== "use") return;
  sessionStorage.setItem(tokenItem, tokenInput.value.trim());
  show();
});
addEventListener("tokenneeded", () => askedForToken || askForToken());
document.getElementById("change-token")?.addEventListener("click", askForToken);

const settings = document.documentElement.dataset;
settings.theme = localStorage.getItem(themeItem) ?? "";
document.getElementById("theme")?.addEventListener("click", () => {
  const dark = settings.theme ? settings.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
  localStorage.setItem(themeItem, settings.theme);
});

addEventListener("hashchange", show);
show();
