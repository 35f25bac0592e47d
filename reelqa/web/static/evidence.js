// Cited frames with their boxes. Each one seeks the player.

import { clock, element, percent, quiet, span, url } from "./common.js";
import * as player from "./player.js";

const LONGEST_CLIP_S = 120;
const KINDS = { speech: "said", text: "on screen" };

function box({ label, xyxy: [left, top, right, bottom] }) {
  const node = element("span", { className: "box" }, element("span", {}, label));
  node.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
  return node;
}

export function frame(item, number, all, id) {
  const [index, seconds] = [item.frame_indices[number], item.frame_times_s[number] ?? item.start_s];
  const src = url("frame", { video: item.video, index, time_s: seconds, max_side: 480, id });
  const onclick = () => (player.mark(all), player.show(item.video, seconds));
  return element(
    "button",
    { className: "frame", onclick, ariaLabel: `Show ${item.video} at ${clock(seconds)}` },
    element("img", { src, alt: "", loading: "lazy" }),
    item.boxes.filter((found) => found.frame_index === index).map(box),
    element("time", {}, clock(seconds)),
  );
}

export function cited(item, { evidence: all, answer }, id) {
  const onclick = () => (player.mark(all), player.show(item.video, item.start_s));
  const end_s = Math.min(item.end_s, item.start_s + LONGEST_CLIP_S);
  const href = url("clip", { video: item.video, start_s: item.start_s, end_s, id });
  const kind = KINDS[item.kind] && quiet(`${KINDS[item.kind]}: `);
  return element(
    "div",
    { className: "evidence" },
    element(
      "div",
      { className: "source" },
      element("button", { className: "span", onclick }, span(item.start_s, item.end_s)),
      element("span", { className: "quiet name", title: item.video }, item.video),
      element("a", { href, target: "_blank" }, "Clip"),
    ),
    item.note && (kind || item.note !== answer) && element("p", { className: "note" }, kind, item.note),
    element("div", { className: "frames" }, item.frame_indices.map((_, number) => frame(item, number, all, id))),
  );
}
