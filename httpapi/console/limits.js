// Decisions by policy, and the keys that are denied most.

import { call, repeat } from "./api.js";
import { chart, chartSeconds } from "./chart.js";
import { alerts, box, button, card, fill, grouped, h, note, table } from "./dom.js";
import { keyPanel } from "./usage.js";

/**
 * @typedef {{policy: string, allowed: number, denied: number, shadow_denied: number}} Totals
 * @typedef {{policy: string, key: string, denied: number, last_denied_at: string}} LimitedKey
 * @typedef {{policies: Totals[], most_limited: LimitedKey[]}} Stats
 * @typedef {{at: number, totals: Map<string, Totals>}} Sample
 */

const outcomes = /** @type {const} */ ([
  ["allowed", "allowed", "allowed/s"], ["denied", "denied", "denied/s"], ["shadow_denied", "shadow", "shadow/s"],
]);
const maxCharts = 12;

/** @param {AbortSignal} leaving */
export function limitsPage(leaving) {
  const { alert, attempt } = alerts();
  const charts = box("columns"), limited = box("stack"), panel = keyPanel();
  /** @type {Sample[]} */
  let samples = [];

  repeat(1000, leaving, () => attempt(async () => {
    /** @type {Stats} */
    const stats = await call("GET", "limit/stats?top=10");
    const totals = new Map(stats.policies.map((policy) => [policy.policy, policy]));
    samples = [...samples.slice(-chartSeconds), { at: performance.now(), totals }];
    const busiest = stats.policies.filter((p) => p.allowed + p.denied + p.shadow_denied > 0)
      .sort((a, b) => b.allowed + b.denied - a.allowed - a.denied).slice(0, maxCharts)
      .sort((a, b) => a.policy.localeCompare(b.policy));
    fill(charts, ...busiest.map((policy) => policyCard(policy, samples)),
      busiest.length === 0 && card("No decisions yet", note("Make one, and its chart appears here."),
        h("pre", {}, `curl ${location.origin}/limit -d '{"key":"user:42","limit":100,"window":"1m"}'`)));
    // Rows that move would take the keyboard's place away.
    if (!limited.querySelector(":focus-visible")) fill(limited, limitedTable(stats.most_limited, panel.lookUp));
  }));

  return [
    box("row spread", h("h1", {}, "Rate limits"), note("This node, updated each second")), alert, charts,
    box("columns", card("Most limited keys", limited), panel.element),
  ];
}

/**
 * @param {Totals} latest
 * @param {Sample[]} samples
 */
function policyCard(latest, samples) {
  const series = outcomes.filter(([outcome]) => outcome !== "shadow_denied" || latest[outcome] > 0).map(([outcome, name, unit]) => {
    /** @param {Sample} sample */
    const count = (sample) => sample.totals.get(latest.policy)?.[outcome] ?? 0;
    const values = samples.slice(1).map((sample, i) =>
      Math.max(0, Math.round(((count(sample) - count(samples[i])) * 1000) / (sample.at - samples[i].at))));
    return { name, unit, values };
  });
  return h("section", { className: "card" },
    box("row spread", h("h2", {}, latest.policy), note(`${grouped(latest.allowed)} allowed, ${grouped(latest.denied)} denied`)),
    box("figures", ...series.map(({ name, unit, values }) =>
      h("span", { className: name }, h("b", {}, grouped(values.at(-1) ?? "–")), ` ${unit}`))),
    ...chart(series));
}

/**
 * @param {LimitedKey[]} keys
 * @param {(policy: string, key: string) => void} lookUp
 */
function limitedTable(keys, lookUp) {
  if (keys.length === 0) return note("No key has been denied in the last ten minutes.");
  return table(keys, [
    ["Key", ({ policy, key }) => button(key, () => lookUp(policy, key), "link")],
    ["Policy", (row) => row.policy],
    ["Denied", (row) => grouped(row.denied), "number"],
    ["Last", (row) => new Date(row.last_denied_at).toLocaleTimeString(), "number wide"],
  ]);
}
