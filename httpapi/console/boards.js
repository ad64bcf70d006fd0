// One board's ranking: live at the top, paged below, or around a player.

import { call, follow, path, repeat } from "./api.js";
import { alerts, box, button, card, field, fill, form, grouped, h, note, offer, submit, table, tag } from "./dom.js";

/**
 * @typedef {{name: string, operator: string, ranking: string, columns: {name?: string}[]}} Board
 * @typedef {number | string} Decimal
 * @typedef {{player: string, score: Decimal | Decimal[], rank: number, position: number, achieved_at: string,
 *   metadata: unknown, profile?: {name?: unknown}}} Entry
 * @typedef {{period: string, closed: boolean, total: number, entries: Entry[]}} Page
 */

const pageSize = 15;

/** @param {AbortSignal} leaving */
export function boardsPage(leaving) {
  const { alert, attempt } = alerts();
  const name = h("input", { name: "board", required: true }), known = h("datalist", { id: "boards" });
  const period = h("select", { name: "period" }), player = h("input", { name: "player", placeholder: "player id" });
  const ranking = box("stack");
  name.setAttribute("list", known.id);
  let watching = new AbortController();
  /** @type {Board | undefined} */
  let board;

  /** @type {(route: string, more?: string) => string} */
  const url = (route, more = "") =>
    path`leaderboards/${board?.name ?? ""}/` + route + path`?period=${period.value}&limit=${pageSize}&profiles=true` + more;

  /** @type {(page: Page, live?: boolean, sought?: string) => void} */
  function render(page, live, sought) {
    if (!board) return;
    const offset = (page.entries[0]?.position ?? 1) - 1;
    earlier.disabled = offset === 0;
    later.disabled = offset + page.entries.length >= page.total;
    earlier.onclick = () => showFrom(Math.max(0, offset - pageSize));
    later.onclick = () => showFrom(offset + pageSize);
    fill(ranking,
      box("row spread", h("h2", {}, `${board.name} · ${page.period}`),
        box("row", tag(`${grouped(page.total)} players`), tag(board.operator), tag(board.ranking),
          page.closed ? tag("closed") : live && tag("● live", "live"))),
      page.entries.length === 0 ? note("No scores in this period yet.") : entryTable(board, page.entries, sought));
  }

  /** Ends the last request, whose late reply would replace the next one's. */
  function stopWatching() {
    watching.abort();
    watching = new AbortController();
    return AbortSignal.any([leaving, watching.signal]);
  }

  /** @param {number} offset */
  function showFrom(offset) {
    const signal = stopWatching();
    if (offset > 0) return attempt(async () => render(await call("GET", url("scores", `&offset=${offset}`), undefined, signal)));
    return repeat(2000, signal, () => attempt(() => follow(url("watch"), signal, (/** @type {Page} */ page) => {
      fill(alert);
      render(page, true);
    })));
  }

  function search() {
    if (!player.value) return showFrom(0);
    const signal = stopWatching(), sought = player.value;
    return attempt(async () => render(await call("GET", url(path`players/${sought}/around`), undefined, signal), false, sought));
  }

  const open = () => attempt(async () => {
    const signal = stopWatching(), chosen = path`leaderboards/${name.value}`;
    board = await call("GET", chosen, undefined, signal);
    /** @type {{periods: {period: string, kind: string, closed: boolean}[]}} */
    const { periods } = await call("GET", `${chosen}/periods`, undefined, signal);
    // An open period is named by its kind, so that the page follows it into the next.
    offer(period, periods.map(({ period, kind, closed }) => (closed ? [period, period] : [kind, kind === period ? "all time" : `this ${kind}`])));
    showFrom(0);
  });

  const earlier = button("Previous", () => {}), later = button("Next", () => {});
  name.addEventListener("change", open);
  period.addEventListener("change", search);
  const content = box("stack");
  attempt(async () => {
    /** @type {{leaderboards: Board[]}} */
    const { leaderboards } = await call("GET", "leaderboards?limit=1000");
    if (leaderboards.length === 0) {
      fill(content, card("No boards yet", h("pre", {}, `curl -X PUT ${location.origin}/leaderboards/arena -d '{}'`)));
      return;
    }
    fill(known, ...leaderboards.map((each) => h("option", { value: each.name })));
    fill(content, box("card", form(search, field("Board", name), known, field("Period", period), field("Player", player), submit("Find"))),
      box("card", ranking, box("row", earlier, later)));
    name.value = leaderboards[0].name;
    open();
  });
  return [h("h1", {}, "Leaderboards"), alert, content];
}

/**
 * @param {Board} board
 * @param {Entry[]} entries
 * @param {string} [sought]
 */
function entryTable(board, entries, sought) {
  /** @type {[string, (entry: Entry) => string, string][]} */
  const scores = board.columns.map((column, i) => [column.name || "score", ({ score }) => String([score].flat()[i]), "number"]);
  return table(entries, [
    ["Rank", (entry) => grouped(entry.rank)],
    ["Player", ({ player, profile }) => h("span", {}, h("bdi", {}, player),
      typeof profile?.name === "string" && h("bdi", { className: "quiet" }, ` ${profile.name}`))],
    ...scores,
    ["Achieved", (entry) => new Date(entry.achieved_at).toLocaleString(), "number wide quiet"],
    ["Metadata", ({ metadata }) => metadata !== null && h("code", {}, JSON.stringify(metadata)), "wide"],
  ], (entry) => entry.player === sought);
}
