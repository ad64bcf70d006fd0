// Calls to the service that served the page.

export const tokenItem = "tollboard-token";

export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * Builds a path, percent-encoding what is put into it.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * Parses JSON, keeping as text any number that a double would change, such as a 64-bit score.
 * @param {string} text
 */
function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exact = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? context.source : value;
  return JSON.parse(text, exact);
}

/**
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 */
async function send(method, url, body, signal) {
  const token = sessionStorage.getItem(tokenItem);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) });
  if (response.ok || response.status === 429) return response;
  if (response.status === 401) dispatchEvent(new Event("tokenneeded"));
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? problem.error ?? `The service answered ${response.status}.`);
}

/**
 * @template Reply
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function call(method, url, body, signal) {
  const response = await send(method, url, body, signal);
  return parse((await response.text()) || "null");
}

/**
 * Follows server-sent events. EventSource would not carry the token.
 * @template Message
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(message: Message) => void} receive
 */
export async function follow(url, signal, receive) {
  const response = await send("GET", url, undefined, signal);
  const reader = /** @type {ReadableStream<BufferSource>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop() ?? "";
    for (const lines of events.map((event) => event.split("\n"))) {
      const data = lines.find((line) => line.startsWith("data:"))?.slice("data:".length);
      if (!data) continue;
      const message = parse(data);
      if (lines.includes("event: end")) throw new Problem(message.status, message.detail);
      receive(message);
    }
  }
}

/**
 * Runs an action now, and again after each pause, until the signal ends it.
 * @param {number} pauseMillis
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} action
 */
export async function repeat(pauseMillis, signal, action) {
  while (!signal.aborted) {
    await action();
    await new Promise((resolve) => setTimeout(resolve, pauseMillis));
  }
}
