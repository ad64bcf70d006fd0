// An editor that runs a script and shows its result or its failing line.

import { call } from "./api.js";
import { alerts, box, card, field, fill, h, note, submit } from "./dom.js";

/** The draft outlives a visit to another page. */
const draft = {
  script: `-- Count a visit, and forget the count after a quiet while.
local visits = redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[1])
return {visits, redis.call('TTL', KEYS[1])}
`,
  keys: "console:visits",
  args: "60",
};

/** @type {(text: string) => string[]} */
const lines = (text) => (text ? text.replace(/\n$/, "").split("\n") : []);

export function luaPage() {
  const { alert, attempt } = alerts();
  const script = h("textarea", { name: "script", value: draft.script, ariaLabel: "Lua script", spellcheck: false, wrap: "off" });
  const keys = h("textarea", { rows: 3, value: draft.keys }), args = h("textarea", { rows: 3, value: draft.args });
  const gutter = h("div", { className: "gutter", ariaHidden: "true" });
  const result = h("div", { className: "stack", role: "status" }, note("Nothing has been run yet."));

  function numberLines(failing = 0) {
    fill(gutter, ...script.value.split("\n").map((_, i) => box(i + 1 === failing ? "failing" : "", `${i + 1}`)));
    gutter.scrollTop = script.scrollTop;
  }

  async function run() {
    fill(result);
    await attempt(async () => {
      const start = performance.now();
      /** @type {{result: unknown}} */
      const reply = await call("POST", "eval", { script: script.value, keys: lines(keys.value), args: lines(args.value) });
      fill(result, h("pre", {}, JSON.stringify(reply.result, null, 2)), note(`${(performance.now() - start).toFixed(1)} ms, with the network`));
    });
    const failing = Number(/user_script:(\d+)/.exec(alert.textContent ?? "")?.[1] ?? 0);
    numberLines(failing);
    if (failing) fill(result, h("pre", {}, `${failing}: ${script.value.split("\n")[failing - 1] ?? ""}`));
  }

  const editor = h("form", { className: "card" }, box("editor", gutter, script),
    box("row", field("KEYS, one a line", keys), field("ARGV, one a line", args)),
    box("row spread", submit("Run"), note("Ctrl+Enter. Writes are real.")));
  editor.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  editor.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
  editor.addEventListener("input", () => {
    Object.assign(draft, { script: script.value, keys: keys.value, args: args.value });
    numberLines();
  });
  script.addEventListener("scroll", () => (gutter.scrollTop = script.scrollTop));
  numberLines();
  return [h("h1", {}, "Lua"), box("columns", editor, card("Result", alert, result))];
}
