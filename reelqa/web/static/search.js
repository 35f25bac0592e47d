// Search results as a grid of moments.

import { $, activity, element, problem, run } from "./common.js";
import { frame } from "./evidence.js";
import * as player from "./player.js";
import * as shelf from "./shelf.js";

const [results, title, grid] = [$("#results"), $("#results-title"), $("#moments")];
const MARKED = 3; // every search fills the grid, so marking it all would cover a short video
let searching = null;

$("#search").onsubmit = async (event) => {
  event.preventDefault();
  searching?.abort();
  searching = new AbortController();
  const query = $("#query").value;
  [results.hidden, title.textContent] = [false, "Searching…"];
  grid.replaceChildren();
  try {
    const moments = await run("search", { query }, searching.signal, (line) => {
      title.textContent = activity(line) ?? title.textContent;
    });
    title.textContent = `Closest to “${query}”`;
    const label = (text) => text && element("div", { className: "quiet name", title: text }, text);
    const tile = (item) => element("div", {}, frame(item, 0, [item]), label(item.video), label(item.note));
    grid.replaceChildren(...moments.map(tile));
    player.mark(moments.slice(0, MARKED));
    results.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (error.name === "AbortError") return;
    title.textContent = "The search failed";
    grid.replaceChildren(problem(error.message));
  } finally {
    shelf.settle();
  }
};

$("#close-results").onclick = () => {
  searching?.abort();
  results.hidden = true;
  player.mark([]);
  $("#query").focus();
};
