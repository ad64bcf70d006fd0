// The API reference, drawn from openapi.yaml.

import { call } from "./api.js";
import { alerts, box, card, field, fill, h, note, table, tag } from "./dom.js";

/**
 * @typedef {{$ref?: string, type?: string, description?: string, example?: unknown, required?: string[], items?: Schema,
 *   properties?: Record<string, Schema>, allOf?: Schema[], oneOf?: Schema[]}} Schema
 * @typedef {{$ref?: string, name: string, in: string, description?: string, schema?: Schema}} Parameter
 * @typedef {{$ref?: string, description?: string, content?: Record<string, {schema?: Schema, example?: unknown}>}} Message
 * @typedef {{tags: string[], summary: string, description?: string, "x-scope"?: string, parameters?: Parameter[],
 *   requestBody?: Message, responses: Record<string, Message>}} Operation
 * @typedef {"get" | "post" | "put" | "delete"} Method
 * @typedef {Partial<Record<Method, Operation>> & {parameters?: Parameter[]}} PathItem
 * @typedef {{info: {description: string}, tags: {name: string}[], paths: Record<string, PathItem>,
 *   components: Record<string, Record<string, object>>}} Spec
 */

/** @type {Method[]} */
const methods = ["get", "post", "put", "delete"];

/** @type {Spec} */
let spec;

/** @type {<Item extends {$ref?: string}>(item: Item) => Item} */
function resolve(item) {
  const [kind, name] = item.$ref?.split("/").slice(-2) ?? [];
  return kind ? /** @type {typeof item} */ (spec.components[kind][name]) : item;
}

/** @type {(text?: string) => HTMLElement} The descriptions' only markup is `code`. */
const prose = (text = "") => h("p", {}, ...text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part)));

export function referencePage() {
  const { alert, attempt } = alerts();
  const filter = h("input", { type: "search", placeholder: "path or words" }), intro = box("stack"), groups = box("stack");

  function render() {
    const operations = Object.entries(spec.paths).flatMap(([route, item]) => methods.flatMap((method) => {
      const operation = item[method];
      const wanted = operation && `${method} ${route} ${operation.summary}`.toLowerCase().includes(filter.value.toLowerCase());
      return wanted ? { group: operation.tags[0], view: operationView(method, route, operation, item.parameters) } : [];
    }));
    fill(groups, ...spec.tags.map(({ name }) => {
      const views = operations.filter(({ group }) => group === name).map(({ view }) => view);
      return views.length > 0 && card(name, ...views);
    }));
  }

  attempt(async () => {
    spec = await call("GET", "ui/openapi.json");
    fill(intro, ...spec.info.description.split("\n\n").map(prose));
    filter.addEventListener("input", render);
    render();
  });
  return [
    box("row spread", h("h1", {}, "API reference"), h("a", { href: "openapi.yaml", className: "allowed" }, "openapi.yaml")),
    alert, box("card", intro, field("Filter", filter)), groups,
  ];
}

/** @type {(method: string, route: string, operation: Operation, shared?: Parameter[]) => HTMLElement} */
function operationView(method, route, operation, shared = []) {
  const parameters = [...shared, ...(operation.parameters ?? [])].map(resolve);
  const scope = operation["x-scope"];
  return h("details", {},
    h("summary", {}, h("span", { className: "method" }, method.toUpperCase()), h("code", {}, route),
      h("span", { className: "quiet" }, operation.summary)),
    box("stack", scope && box("row", tag(`scope: ${scope}`)), operation.description && prose(operation.description),
      parameters.length > 0 && table(parameters, [
        ["Parameter", (p) => h("code", {}, p.name)], ["In", (p) => p.in], ["Meaning", (p) => prose(p.description)],
      ]),
      operation.requestBody && messageView("Request", operation.requestBody),
      ...Object.entries(operation.responses).map(([status, response]) =>
        (status === "default" ? note(resolve(response).description) : messageView(status, resolve(response))))));
}

/** @type {(title: string, message: Message) => HTMLElement} */
function messageView(title, { description, content = {} }) {
  const [type] = Object.keys(content);
  const schema = content[type]?.schema ?? {}, example = content[type]?.example ?? resolve(schema).example;
  const fields = fieldsOf(schema);
  return box("stack", h("h3", {}, [title, type].filter(Boolean).join(" · ")), description && prose(description),
    fields.length > 0 && table(fields, [
      ["Field", ([name]) => h("code", {}, name)], ["Type", ([, of]) => typeOf(of)], ["Meaning", ([, of]) => prose(resolve(of).description)],
    ]),
    example !== undefined && h("pre", {}, JSON.stringify(example)));
}

/** @type {(schema: Schema, prefix?: string) => [string, Schema][]} */
function fieldsOf(schema, prefix = "") {
  const { allOf = [], oneOf = [], properties = {}, items } = resolve(schema);
  return [
    ...[...allOf, ...oneOf.slice(0, 1)].flatMap((part) => fieldsOf(part, prefix)),
    ...(items ? fieldsOf(items, `${prefix}[]`) : []),
    ...Object.entries(properties).flatMap(([name, of]) => {
      const full = prefix ? `${prefix}.${name}` : name;
      return [/** @type {[string, Schema]} */ ([full, of]), ...fieldsOf(of, full)];
    }),
  ];
}

/** @type {(schema: Schema) => string} */
function typeOf(schema) {
  const { type, oneOf, allOf } = resolve(schema);
  return type ?? oneOf?.map(typeOf).join(" or ") ?? (allOf ? "object" : "any");
}
