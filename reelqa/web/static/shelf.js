// The list of videos, with thumbnails and indexing progress.

import { $, clock, element, get, problem, quiet, run, url } from "./common.js";
import * as player from "./player.js";

const cards = new Map();
let indexing = null;

// Reading a new video takes a while. One at a time leaves the browser connections for questions.
let reading = Promise.resolve();
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    reading = reading.then(() => refresh(target.title));
  }
});

async function refresh(name) {
  const { picture, status, bar } = cards.get(name);
  try {
    const facts = await get("video", { video: name });
    const query = { video: name, time_s: facts.duration_s / 3, max_side: 320, id: facts.id };
    picture.replaceChildren(element("img", { src: url("frame", query), alt: "" }));
    status.textContent = `${clock(facts.duration_s)} · ${facts.indexed ? "indexed" : "not indexed"}`;
  } catch {
    status.textContent = "Cannot be read";
  }
  bar.hidden = true;
}

function card(name) {
  const [picture, status] = [element("span", { className: "thumbnail" }), quiet("…")];
  const bar = element("progress", { hidden: true, ariaLabel: "Indexing" });
  const label = element("span", { className: "name" }, name);
  const button = element("button", { title: name, onclick: () => player.open(name) }, picture, label, status, bar);
  cards.set(name, { button, picture, status, bar });
  watcher.observe(button);
  return element("li", {}, button);
}

// A job that ends early leaves its bars unfinished.
export function settle() {
  for (const [name, { bar }] of cards) if (!bar.hidden) refresh(name);
}

export function fill(names) {
  $("#videos").replaceChildren(...names.map(card));
  if (!names.length) $("#videos").append(problem("There are no videos here. Add some and reload."));
}

addEventListener("video-opened", ({ detail }) => {
  for (const [name, { button }] of cards) button.ariaCurrent = name === detail ? "true" : null;
  cards.get(detail)?.button.scrollIntoView({ block: "nearest", inline: "nearest" });
});

addEventListener("job-progress", ({ detail }) => {
  const [, , name] = detail.task.match(/^(Scanning|Indexing|Transcribing|Looking for text in) (.*)$/s) ?? [];
  if (!cards.has(name)) return;
  const { status, bar } = cards.get(name);
  status.textContent = "Indexing…";
  Object.assign(bar, { hidden: false, max: detail.total, value: detail.done });
});

// A job a video, so that a question waits for one of them at most.
$("#index").onclick = async ({ target }) => {
  if (indexing) return indexing.abort();
  indexing = new AbortController();
  target.textContent = "Stop";
  for (const [video, { status, bar }] of cards) {
    if (indexing.signal.aborted) break;
    try {
      await run("index", { video }, indexing.signal, () => {});
      await refresh(video);
    } catch (error) {
      if (error.name !== "AbortError") [status.textContent, bar.hidden] = [error.message, true];
    }
  }
  settle();
  [indexing, target.textContent] = [null, "Index all"];
};
