// The player and its timeline. A format that the browser cannot play is shown as stills.

import { $, clock, element, get, percent, span, url } from "./common.js";

const video = $("video");
const [still, position, note] = [$("#still"), $("#position"), $("#player-note")];
let facts = null;
let marked = [];
let opening = Promise.resolve();

export let current = null;

export function open(name) {
  if (name === current) return opening;
  [current, facts] = [name, null];
  video.pause();
  $("#playing").textContent = name;
  dispatchEvent(new CustomEvent("video-opened", { detail: name }));
  return (opening = load(name));
}

async function load(name) {
  const found = await get("video", { video: name }).catch((error) => error);
  if (name !== current) return;
  const failed = found instanceof Error;
  facts = failed ? null : found;
  [video.hidden, still.hidden, note.hidden] = [failed, true, !failed];
  note.textContent = failed ? found.message : "";
  position.max = facts?.duration_s ?? 0;
  if (facts) {
    $("#screen").style.aspectRatio = Math.max(facts.width / facts.height, 4 / 3);
    video.src = url("file", { video: name });
  }
  showTime(0);
  mark(marked);
}

export async function show(name, seconds, reveal = true) {
  await open(name);
  if (name !== current) return;
  seek(seconds + 0.001); // cited times are rounded, and just short of one lies the frame before
  if (reveal) $("#player").scrollIntoView({ block: "nearest" });
}

function seek(seconds) {
  if (!facts) return;
  showTime(seconds);
  if (video.hidden) loadStill();
  else video.currentTime = position.valueAsNumber;
}

// One request at a time, however fast the slider is dragged.
function loadStill() {
  if (!facts || !video.hidden || !still.complete) return;
  const address = url("frame", { video: current, time_s: position.value, id: facts.id });
  if (still.getAttribute("src") !== address) still.src = address;
}

function showTime(seconds) {
  position.value = seconds;
  position.ariaValueText = clock(position.value);
  $("#time").textContent = facts ? `${clock(position.value)} / ${clock(facts.duration_s)}` : "";
}

function useStills() {
  if (!facts) return;
  video.pause();
  [video.hidden, still.hidden, note.hidden] = [true, false, false];
  note.textContent = "This browser cannot play this format, so it shows stills. “Clip” plays a cited moment.";
  loadStill();
}

export function mark(evidence) {
  marked = evidence;
  const marks = evidence.filter((item) => facts && item.video === current).map((item) => {
    const title = `Evidence, ${span(item.start_s, item.end_s)}`;
    const button = element("button", { title, ariaLabel: title, onclick: () => show(item.video, item.start_s) });
    button.style.left = percent(item.start_s / facts.duration_s);
    button.style.width = percent((Math.min(item.end_s, facts.duration_s) - item.start_s) / facts.duration_s);
    return button;
  });
  $("#marks").replaceChildren(...marks);
}

export const skip = (seconds) => seek(position.valueAsNumber + seconds);
export const toggle = () => video.hidden || (video.paused ? video.play() : video.pause());

video.onerror = useStills;
video.onloadedmetadata = () => video.videoWidth || useStills(); // only its sound can be played
video.ontimeupdate = () => video.hidden || !video.readyState || showTime(video.currentTime);
still.onload = still.onerror = loadStill;
position.oninput = () => seek(position.valueAsNumber);
position.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  skip(step);
};
