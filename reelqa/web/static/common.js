// Building elements and calling the API. Strings only ever become text nodes, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const quiet = (...children) => element("span", { className: "quiet" }, ...children);
export const problem = (message) => element("p", { className: "error", role: "alert" }, message);
export const percent = (share) => `${100 * share}%`;

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

export const span = (start, end) => (clock(start) === clock(end) ? clock(start) : `${clock(start)}–${clock(end)}`);

export function url(route, query = {}) {
  return `/api/${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;
}

export async function call(address, options = {}) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is reelqa serve running?");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

export const get = async (route, query) => (await call(url(route, query))).json();

// Runs a queued job and returns its result. Aborting the signal cancels it.
export async function run(route, body, signal, listen) {
  const headers = { "Content-Type": "application/json", Accept: "application/x-ndjson" };
  const response = await call(`/api/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ; ) {
    const { value, done } = await reader.read().catch((error) => (signal.aborted ? Promise.reject(error) : { done: true }));
    if (done) throw new Error("The server stopped before it answered. Start it and ask again.");
    const lines = (pending + value).split("\n");
    pending = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.event === "result") return line.result;
      if (line.event === "error") throw new Error(line.error);
      if (line.event === "progress") dispatchEvent(new CustomEvent("job-progress", { detail: line }));
      listen(line);
    }
  }
}

// What a job is busy with, or null if this event does not say.
export function activity(line) {
  if (line.event === "queued" && line.ahead) return `Waiting for ${line.ahead} ahead…`;
  if (line.event === "started" || (line.event === "progress" && line.done >= line.total)) return "Working…";
  if (line.event !== "progress") return null;
  return line.unit ? `${line.task}, ${Math.floor((100 * line.done) / line.total)}%` : `${line.task}…`;
}
