// The list of notes. Only the rows in view exist, so its length does not matter.

import { $, element } from "./views.js";

const ROW_HEIGHT = 34;
const SPARE_ROWS = 10;

export function drawList(cases, current, open) {
  const { scrollTop, clientHeight } = $("queue");
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const shown = cases.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  Object.assign($("notes").style, { height: `${cases.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` });
  $("notes").replaceChildren(...shown.map((item) =>
    element("li", {}, element("button", { title: item.id, ariaCurrent: String(item === current), onclick: () => open(item) },
      element("span", {}, item.id), element("i", {}, item.finished ? "✓" : "")))));
  const finished = cases.filter((item) => item.finished).length;
  $("progress").textContent = cases.length ? `${finished.toLocaleString("en")} of ${cases.length.toLocaleString("en")} done` : "";
}

export function scrollListTo(place, length) {
  $("notes").style.height = `${length * ROW_HEIGHT}px`;
  const [top, { scrollTop, clientHeight }] = [place * ROW_HEIGHT, $("queue")];
  $("queue").scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
}
