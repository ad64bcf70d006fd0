// Builders of elements. Text only ever becomes text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/** @type {(className: string, ...children: Child[]) => HTMLDivElement} */
export const box = (className, ...children) => h("div", { className }, ...children);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) => h("section", { className: "card" }, h("h2", {}, title), ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => h("p", { className: "quiet" }, ...children);

/** @type {(text: string, className?: string) => HTMLElement} */
export const tag = (text, className = "") => h("span", { className: `tag ${className}` }, text);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", {}, label, control);

/** @type {(text: string, onclick: () => void, className?: string) => HTMLButtonElement} */
export const button = (text, onclick, className = "") => h("button", { type: "button", className, onclick }, text);

/** @type {(text: string) => HTMLButtonElement} */
export const submit = (text) => h("button", { className: "primary" }, text);

/** @type {(n: number | string) => string} */
export const grouped = (n) => n.toLocaleString("en");

/** @param {number} millis shown in the largest unit that fits twice */
export function timespan(millis) {
  const units = /** @type {const} */ ([["day", 864e5], ["hour", 36e5], ["minute", 6e4], ["second", 1e3]]);
  const [unit, size] = units.find(([, size]) => millis >= 2 * size) ?? units[3];
  return Math.ceil(millis / size).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}

/**
 * @param {() => void} action
 * @param {...Child} children
 */
export function form(action, ...children) {
  const element = h("form", { className: "row" }, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
  return element;
}

/**
 * Sets a select's options, keeping the choice if it is still among them.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 */
export function offer(select, options) {
  const chosen = select.value;
  return fill(select, ...options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[title: string, cell: (row: Row) => Child, className?: string][]} columns
 * @param {(row: Row) => boolean} [isCurrent]
 */
export function table(rows, columns, isCurrent) {
  const head = columns.map(([title, , className = ""]) => h("th", { scope: "col", className }, title));
  const body = rows.map((row) =>
    h("tr", { ariaCurrent: isCurrent?.(row) ? "true" : null },
      ...columns.map(([, cell, className = ""]) => h("td", { className }, cell(row)))));
  return box("scroll", h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body)));
}

/** A place for errors. `attempt` runs an action and shows there why it failed. */
export function alerts() {
  const alert = h("p", { role: "alert" });
  /** @param {() => Promise<unknown>} action */
  async function attempt(action) {
    try {
      await action();
      fill(alert);
    } catch (error) {
      if (error instanceof Error && error.name !== "AbortError") fill(alert, error.message);
    }
  }
  return { alert, attempt };
}
