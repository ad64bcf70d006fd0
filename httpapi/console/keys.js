// A browser of the users' keys.

import { call, path } from "./api.js";
import { alerts, box, button, card, field, fill, form, grouped, h, note, offer, submit, table, tag, timespan } from "./dom.js";

/**
 * @typedef {string | number | {base64: string}} Word
 * @typedef {{type: string, encoding: string, length: number, ttl_ms: number | null, next_cursor: string | null,
 *   value: unknown}} KeyDocument
 * @typedef {{key: Word, type: string, encoding: string}} Listed
 */

/** @type {(word: Word) => string} */
const spelt = (word) => (typeof word === "object" ? `base64:${word.base64}` : String(word));

export function keysPage() {
  const { alert, attempt } = alerts();
  const db = offer(h("select", {}), Array.from({ length: 16 }, (_, n) => [`${n}`, `${n}`]));
  const match = h("input", { name: "match", placeholder: "user:*" });
  const type = offer(h("select", {}), ["", "string", "list", "set", "hash", "zset"].map((name) => [name, name || "any"]));
  const list = box("stack"), detail = box("card", note("Choose a key to see its value."));

  /** @type {(key: string, database: string, cursor?: string) => Promise<void>} */
  const showKey = (key, database, cursor) => attempt(async () => {
    /** @type {KeyDocument} */
    const doc = await call("GET", path`keys/${key}?db=${database}&limit=100` + (cursor ? path`&cursor=${cursor}` : ""));
    const next = doc.next_cursor;
    fill(detail, h("h2", {}, key),
      box("row", tag(doc.type), tag(doc.encoding), tag(`length ${grouped(doc.length)}`),
        tag(doc.ttl_ms === null ? "no expiry" : `expires in ${timespan(doc.ttl_ms)}`)),
      valueView(doc), next && box("row", button("Next page", () => showKey(key, database, next))));
    detail.scrollIntoView({ block: "nearest" });
  });

  /** @type {(query: string, database: string, earlier: Listed[], cursor?: string) => Promise<void>} */
  const showPage = (query, database, earlier, cursor) => attempt(async () => {
    /** @type {{keys: Word[], next_cursor: string | null}} */
    const { keys, next_cursor: next } = await call("GET", query + (cursor ? path`&cursor=${cursor}` : ""));
    const rows = [...earlier, ...(await describe(keys, database))];
    fill(list, rows.length === 0 ? note(next ? "Nothing so far." : "No keys match.") : table(rows, [
      ["Key", ({ key }) => (typeof key === "string" ? button(key, () => showKey(key, database), "link") : spelt(key))],
      ["Type", (row) => row.type], ["Encoding", (row) => tag(row.encoding)],
    ]), next && box("row", button("More", () => showPage(query, database, rows, next))));
  });

  const search = () => showPage(
    path`keys?db=${db.value}&limit=50&match=${match.value || "*"}` + (type.value && `&type=${type.value}`), db.value, []);
  search();
  return [
    h("h1", {}, "Keys"), box("card", form(search, field("Database", db), field("Pattern", match), field("Type", type), submit("Search"))),
    alert, box("columns", card("Found", list), detail),
  ];
}

/** @type {(keys: Word[], database: string) => Promise<Listed[]>} */
async function describe(keys, database) {
  if (keys.length === 0) return [];
  keys.sort((a, b) => spelt(a).localeCompare(spelt(b), "en", { numeric: true }));
  /** @type {{result?: string}[]} */
  const replies = await call("POST", path`redis/pipeline?db=${database}`, keys.flatMap((key) => [["TYPE", key], ["OBJECT", "ENCODING", key]]));
  return keys.map((key, i) => ({ key, type: replies[2 * i].result ?? "none", encoding: replies[2 * i + 1].result ?? "gone" }));
}

/** @param {KeyDocument} doc */
function valueView({ type, value }) {
  switch (type) {
    case "string":
      return box("scroll", h("pre", {}, spelt(/** @type {Word} */ (value))));
    case "hash": {
      const pairs = /** @type {Word[][]} */ (Array.isArray(value) ? value : Object.entries(/** @type {object} */ (value)));
      return table(pairs, [["Field", (pair) => spelt(pair[0])], ["Value", (pair) => spelt(pair[1])]]);
    }
    case "zset":
      return table(/** @type {{member: Word, score: Word}[]} */ (value),
        [["Member", (row) => spelt(row.member)], ["Score", (row) => spelt(row.score), "number"]]);
    default:
      return table(/** @type {Word[]} */ (value), [[type === "list" ? "Element" : "Member", spelt]]);
  }
}
