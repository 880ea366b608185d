// The search for a code to add. It adds only a match that the coder has seen, or the very code that they typed.

import { insist } from "./server.js";
import { $, element } from "./views.js";

let shown = { query: "", matches: [], place: 0 };

export function setUpFinder({ currentCase, add, addLater, tell, reporting }) {
  const typed = () => $("search").value.trim();

  function draw() {
    const isAnswered = shown.query === typed();
    $("matches").hidden = !typed() || document.activeElement !== $("search");
    $("matches").replaceChildren(...(isAnswered ? shown.matches : []).map((match, place) =>
      element("li", { role: "option", ariaSelected: String(place === shown.place), onmousedown: () => pick(match) },
        element("b", {}, match.code), match.title)));
    if (!$("matches").children.length) $("matches").append(element("li", {}, isAnswered ? "No code matches." : "Searching…"));
  }

  function leave() {
    $("search").value = "";
    shown = { query: "", matches: [], place: 0 };
    $("note").focus();
    draw();
  }

  function pick(match) {
    leave();
    add(currentCase(), match);
  }

  // Enter came before the answer. The coder may go on meanwhile, even to another note.
  function pickUnseen(query) {
    const item = currentCase();
    leave();
    const found = insist("review/search", { query }).then((matches) => {
      const exact = matches.find((match) => match.exact);
      if (!exact) tell(`Nothing was added to ${item.id}: “${query}” is not a complete code. Search again, and choose from the list.`);
      return exact;
    });
    addLater(item, found);
  }

  $("search").oninput = reporting(async () => {
    const query = typed();
    draw();
    const matches = query && (await insist("review/search", { query }, () => query === typed()));
    if (query !== typed() || !matches) return;
    // Of the codes below an incomplete one, none is the obvious choice.
    const isIncomplete = /^[a-z]?\d/i.test(query) && !matches[0]?.exact;
    shown = { query, matches, place: isIncomplete ? -1 : 0 };
    draw();
  });
  $("search").onblur = $("search").onfocus = draw;
  $("search").onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      shown.place = Math.max(0, Math.min(shown.matches.length - 1, shown.place + step));
      draw();
    } else if (event.key === "Escape" || (event.key === "Enter" && !typed())) leave();
    else if (event.key === "Enter" && shown.query !== typed()) pickUnseen(typed());
    else if (event.key === "Enter" && shown.matches[shown.place]) pick(shown.matches[shown.place]);
  };
}
