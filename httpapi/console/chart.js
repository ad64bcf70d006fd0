// A small area chart of the last minute.

import { box, fill, grouped, h } from "./dom.js";

export const chartSeconds = 60;

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Element} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/** @param {{name: string, values: number[]}[]} series a value a second, oldest first; the name is its class */
export function chart(series) {
  const peak = Math.max(1, ...series.flatMap(({ values }) => values));
  const shapes = series.map(({ name, values }) => {
    const start = chartSeconds - values.length;
    const points = values.map((value, i) => `${start + i},${100 - (96 * value) / peak}`).join(" ");
    return svg("g", { class: name },
      svg("path", { d: `M${start},100 ${points} V100` }), svg("polyline", { points }));
  });
  return [
    svg("svg", { class: "chart", viewBox: `0 0 ${chartSeconds - 1} 101`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...shapes),
    box("row spread quiet axis", h("span", {}, "a minute ago"), h("span", {}, `peak ${grouped(peak)}/s`), h("span", {}, "now")),
  ];
}
