import * as chat from "./chat.js";
import { $, get, problem } from "./common.js";
import * as player from "./player.js";
import "./search.js";
import * as shelf from "./shelf.js";

const KEYS = {
  "/": () => $("#question").focus(),
  s: () => $("#query").select(),
  k: player.toggle,
  j: () => player.skip(-5),
  l: () => player.skip(5),
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return chat.cancel();
  const typing = event.target.matches("textarea, select, input[type=search]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});

function nameScope() {
  const scope = $("#everywhere").checked ? "all videos" : player.current;
  $("#question").placeholder = scope ? `Ask about ${scope}` : "Ask a question";
}
addEventListener("video-opened", nameScope);
$("#everywhere").onchange = nameScope;

try {
  const { title, videos } = await get("videos");
  $("#folder").textContent = title;
  document.title = `${title} · reelqa`;
  $("#everywhere").parentElement.hidden = videos.length < 2;
  shelf.fill(videos);
  if (videos.length) player.open(videos[0]);
  await chat.load();
} catch (error) {
  $("#log").append(problem(error.message));
}
