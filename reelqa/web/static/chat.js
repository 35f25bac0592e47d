// The conversation. Its ID is the address's fragment, so a reload comes back to it.

import { $, activity, call, element, get, problem, quiet, run, span, url } from "./common.js";
import { cited } from "./evidence.js";
import * as player from "./player.js";
import * as shelf from "./shelf.js";

const SHOWN_EVIDENCE = 2;
const [log, question, picker] = [$("#log"), $("#question"), $("#chats")];
const pending = [];
let chat = null;

const stage = (step) => element("li", {}, element("b", {}, step.stage), ` ${step.summary}`);
const asked = (text) => element("p", { className: "question" }, text);

function trace({ trace: steps, usage }) {
  const cost =
    `${usage.model_calls} model calls (${usage.cached_calls} more from memory), ${usage.frames_seen} frames, ` +
    `${usage.input_tokens} tokens in, ${usage.output_tokens} out`;
  const line = (made) => element("pre", {}, `${made.tool} ${JSON.stringify(made.arguments)} → ${JSON.stringify(made.result)}`);
  const items = steps.map((step) => {
    const item = stage(step);
    item.append(...step.calls.map(line));
    return item;
  });
  const summary = element("summary", {}, `Trace and cost · ${usage.seconds.toFixed(1)} s`);
  return element("details", { className: "trace" }, summary, element("p", {}, cost), element("ol", {}, items));
}

function verdict(answer) {
  const [className, label] =
    answer.status === "not_found" ? ["badge", "Not found"]
    : answer.grounded ? ["badge grounded", "Grounded"]
    : ["badge guess", "A guess, not grounded in the video"];
  const confidence = answer.confidence != null && quiet(`confidence ${answer.confidence.toFixed(2)}`);
  return [element("span", { className }, label), confidence];
}

function answered(turn) {
  const { answer, within } = turn;
  const evidence = answer.evidence.map((item) => cited(item, answer, turn.video_ids[item.video]));
  const more = evidence.splice(SHOWN_EVIDENCE);
  const reading = `Read as: ${answer.question}${within ? ` (${span(...within)})` : ""}`;
  const save = element("a", { href: url(`chats/${chat}/report`, { at: turn.at }) }, "Save page");
  return element(
    "article",
    {},
    asked(turn.typed),
    (within || answer.question !== turn.typed) && element("p", { className: "quiet reading" }, reading),
    element("p", { className: "answer" }, answer.answer),
    element("div", { className: "source" }, verdict(answer), save),
    evidence,
    more.length && element("details", {}, element("summary", {}, `${more.length} more`), more),
    trace(answer),
  );
}

async function point(turn) {
  const [best] = turn.answer.evidence;
  player.mark(turn.answer.evidence);
  if (best && $("video").paused) await player.show(best.video, best.frame_times_s[0] ?? best.start_s, false);
}

async function ask(text) {
  const stop = new AbortController();
  const [stages, status] = [element("ol", { className: "stages" }), quiet("Sending…")];
  const cancel = element("button", { onclick: () => stop.abort() }, "Cancel");
  const busy = element("div", { className: "bar busy" }, status, cancel);
  const article = element("article", {}, asked(text), stages, busy);
  log.append(article);
  log.scrollTop = log.scrollHeight;
  pending.push(stop);
  const notices = [];
  try {
    const video = $("#everywhere").checked ? null : player.current;
    const turn = await run(`chats/${chat}`, { question: text, video }, stop.signal, (line) => {
      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      status.textContent = activity(line) ?? status.textContent;
      if (line.event === "stage") stages.append(stage(line));
      if (line.event === "notice") notices.push(element("p", { className: "notice" }, line.message));
      if (following) log.scrollTop = log.scrollHeight;
    });
    const done = answered(turn);
    done.append(...notices);
    article.replaceWith(done);
    log.scrollTop = done.offsetTop;
    point(turn);
    listChats();
  } catch (error) {
    const cancelled = error.name === "AbortError";
    busy.replaceWith(cancelled ? element("p", { className: "quiet" }, "Cancelled.") : problem(error.message));
    if (article.isConnected) question.value ||= text;
  } finally {
    pending.splice(pending.indexOf(stop), 1);
    shelf.settle();
  }
}

async function listChats() {
  const chats = await get("chats");
  const known = chats.some((past) => past.id === chat);
  const options = chats.map((past) => new Option(past.title.slice(0, 100), past.id));
  picker.replaceChildren(...(known ? [] : [new Option("New chat", chat)]), ...options);
  picker.value = chat;
  $("#delete-chat").hidden = !known;
}

const newId = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");

export async function load() {
  for (const stop of [...pending]) stop.abort();
  const wanted = (chat = location.hash.match(/^#([\w-]{1,64})$/)?.[1] ?? newId());
  history.replaceState(null, "", `#${chat}`);
  log.replaceChildren();
  player.mark([]);
  const [turns] = await Promise.all([get(`chats/${chat}`), listChats()]);
  if (wanted !== chat || !turns.length) return;
  const articles = turns.map(answered);
  log.prepend(...articles);
  log.scrollTop = articles.at(-1).offsetTop;
  await point(turns.at(-1));
}

export const cancel = () => pending.at(-1)?.abort();

$("#ask").onsubmit = (event) => {
  event.preventDefault();
  const text = question.value.trim();
  question.value = "";
  if (text) ask(text);
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#ask").requestSubmit();
};
picker.onchange = () => (location.hash = picker.value);
$("#new-chat").onclick = () => {
  location.hash = newId();
  question.focus();
};
$("#delete-chat").onclick = async () => {
  if (!confirm("Delete this chat for good?")) return;
  await call(`/api/chats/${chat}`, { method: "DELETE" });
  location.hash = newId();
};
addEventListener("hashchange", load);
