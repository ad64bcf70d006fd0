// The panel that looks up, resets and overrides one limited key.

import { call, path, Problem } from "./api.js";
import { alerts, box, button, card, field, fill, form, grouped, h, note, offer, submit, table, tag, timespan } from "./dom.js";

/**
 * @typedef {{allowed: boolean, limit: number | null, remaining: number | null, reset_after_ms: number, window?: string}} Status
 * @typedef {Status & {limits?: Status[]}} Decision
 * @typedef {{policy?: string, limits?: object[], unlimited?: boolean, blocked?: boolean, expires_at?: string}} Override
 */

/** The name under which inline limits are counted. */
const inline = "default";

export function keyPanel() {
  const { alert, attempt } = alerts();
  const policy = h("select", { name: "policy" }), key = h("input", { name: "key", required: true, placeholder: "user:42" });
  const limit = h("input", { type: "number", min: "1", value: "100" }), period = h("input", { value: "1m" });
  const algorithm = offer(h("select", {}),
    ["sliding-window", "sliding-counter", "token-bucket", "fixed-window", "concurrency"].map((name) => [name, name]));
  const inlineFields = [field("Limit", limit), field("Window", period), field("Algorithm", algorithm)];
  const inlineRow = box("row"), result = box("stack");
  const change = h("select", { name: "override" }), ttl = h("input", { placeholder: "for good, or 1h" });
  const choosePolicy = () => fill(inlineRow, ...(policy.value === inline ? inlineFields : []));
  policy.addEventListener("change", choosePolicy);

  attempt(async () => {
    /** @type {{policies: {name: string}[]}} */
    const { policies } = await call("GET", "policies");
    /** @type {(prefix: string) => [string, string][]} */
    const named = (prefix) => policies.map(({ name }) => [prefix + name, prefix + name]);
    offer(policy, [...named(""), [inline, "an inline limit"]]);
    offer(change, [["blocked", "block"], ["unlimited", "no limit"], ...named("plan: ")]);
    choosePolicy();
  });

  /** Shows the key's usage. Its buttons keep to this key, whatever is typed later. */
  const show = () => attempt(async () => {
    const named = policy.value !== inline;
    const check = named ? { key: key.value, policy: policy.value }
      : { key: key.value, limit: limit.valueAsNumber, window: period.value, algorithm: algorithm.value };
    const overrideURL = path`policies/${policy.value}/overrides/${key.value}`;
    /** @type {(method: string, url: string, body?: object) => Promise<void>} */
    const act = (method, url, body) => attempt(() => call(method, url, body).then(render));
    const setOverride = () => act("PUT", overrideURL, {
      ...(change.value.startsWith("plan: ") ? { policy: change.value.slice("plan: ".length) } : { [change.value]: true }),
      ttl: ttl.value.trim() || undefined,
    });

    async function render() {
      /** @type {Decision} */
      const decision = await call("POST", "limit", { ...check, cost: 0 });
      const override = named ? await findOverride(overrideURL) : null;
      fill(result,
        box("row spread", h("h2", {}, check.key), decision.allowed ? tag("would pass", "allowed") : tag("would be denied", "denied")),
        usageTable(decision), override && note(describe(override)),
        box("row", button("Reset usage", () => act("POST", "limit/reset", check)),
          override && button("Remove override", () => act("DELETE", overrideURL))),
        named && form(setOverride, field("Override", change), field("For", ttl), h("button", {}, "Apply")));
    }
    await render();
  });

  return {
    element: card("Look up a key", form(show, field("Policy", policy), field("Key", key), submit("Look up")), inlineRow, alert, result),
    /** @type {(name: string, text: string) => void} */
    lookUp(name, text) {
      [policy.value, key.value] = [name, text];
      choosePolicy();
      (name === inline ? limit : key).focus();
      // Only its caller knows an inline limit.
      if (name === inline) fill(result, note("Give the limit and window that this key's requests carry."));
      else show();
    },
  };
}

/** @type {(url: string) => Promise<Override | null>} */
const findOverride = (url) => call("GET", url).catch((error) => {
  if (error instanceof Problem && error.status === 404) return null;
  throw error;
});

/** @param {Override} override */
function describe({ policy, blocked, unlimited, limits, expires_at }) {
  const what = blocked ? "blocked" : unlimited ? "no limit" : policy ? `on the plan ${policy}` : JSON.stringify(limits);
  return `Override: ${what}${expires_at ? `, until ${new Date(expires_at).toLocaleString()}` : ""}.`;
}

/** @type {(decision: Decision) => HTMLElement} */
const usageTable = (decision) => table(decision.limits ?? [decision], [
  ["Limit", ({ limit, window }) => (limit === null ? "none" : grouped(limit) + (window ? ` per ${window}` : ""))],
  ["Remaining", ({ remaining }) => grouped(remaining ?? "∞"), "number"],
  ["Whole again in", (status) => timespan(status.reset_after_ms), "number"],
]);
