// The review page: its state, its requests and its keys.

import { Case } from "./case.js";
import { codeViews, conceptViews, element, noteView } from "./views.js";

const $ = (id) => document.getElementById(id);
const cases = [];
let current = null;
let model = null;
let token = "";
let matches = [];
let matchPlace = 0;
let searching = Promise.resolve();
let unsaved = false;

async function request(path, body) {
  const raw = body instanceof Blob;
  const headers = { "Content-Type": raw ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, body === undefined ? { headers } : { method: "POST", headers, body: raw ? body : JSON.stringify(body) });
  if (response.status === 401) {
    $("login").showModal();
    await new Promise((resolve) => $("login").addEventListener("close", resolve, { once: true }));
    token = $("token").value;
    return request(path, body);
  }
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

function tell(message) {
  $("message").textContent = message;
  $("message").hidden = !message;
}

const reporting = (work) => async (...values) => {
  try {
    await work(...values);
  } catch (error) {
    tell(error instanceof TypeError ? "The server does not answer. Your decisions are still here." : error.message);
  }
};

function draw() {
  const focused = document.activeElement.id;
  const finished = new Set(cases.filter((item) => item.finished));
  $("notes").replaceChildren(...cases.map((item) =>
    element("li", {}, element("button", { ariaCurrent: String(item === current), onclick: () => open(item) },
      element("span", {}, item.id), element("i", {}, finished.has(item) ? "✓" : "")))));
  $("progress").textContent = cases.length ? `${finished.size} of ${cases.length} done` : "";
  $("download").disabled = !cases.some((item) => item.decisions.size);
  $("entry").hidden = Boolean(current);
  $("sheet").hidden = !current;
  $("search").disabled = !current?.answer;
  $("codes").replaceChildren(...(current ? codeViews(current, actions) : []));
  $("concepts").replaceChildren(...(current ? conceptViews(current, model) : []));
  if (!current) return;
  if (!current.answer) $("codes").append(element("li", { className: "divider" }, "Reading the note…"));
  $("name").textContent = current.id;
  $("note").replaceChildren(noteView(current));
  $("truncated").hidden = !current.answer?.truncated;
  $("truncated").textContent = "This note is longer than the model's context. The grey text was not read.";
  if (focused) $(focused)?.focus({ preventScroll: true });
}

const open = reporting(async (item) => {
  current = item;
  draw();
  $("note").focus();
  $("note").scrollTop = 0;
  if (!item.answer) item.receive(await (await request("review/note", { text: item.text })).json());
  if (item === current) actions.select(item.selected ?? item.codes()[0]?.code);
});

const actions = {
  select(code) {
    current.selected = code;
    draw();
    document.querySelector("#codes [aria-current='true']")?.scrollIntoView({ block: "nearest" });
    document.querySelector("#note .evidence")?.scrollIntoView({ block: "nearest" });
  },
  move(step) {
    const codes = current.codes();
    const next = codes[codes.findIndex((code) => code.code === current.selected) + step];
    if (next) actions.select(next.code);
  },
  decide(code, decision) {
    if (!code) return;
    if (decision) current.decisions.set(code, decision);
    else current.decisions.delete(code);
    unsaved = true;
    draw();
  },
  reveal(start) {
    document.querySelector(`#note [data-start="${start}"]`)?.scrollIntoView({ block: "center" });
  },
  toggle(name) {
    const { off } = current.edits;
    current.edits.off = off.includes(name) ? off.filter((other) => other !== name) : [...off, name];
    current.edited.add(current.selected);
    draw();
  },
  correct(name, assertion) {
    current.edits.corrected[name] = assertion;
    current.edited.add(current.selected);
    draw();
  },
};

function add(notes) {
  const made = notes.map((note) => {
    const same = cases.find((item) => item.id === note.id && item.text === note.text);
    if (same) return same;
    let id = note.id;
    for (let copy = 2; cases.some((item) => item.id === id); copy++) id = `${note.id} (${copy})`;
    cases.push(new Case({ ...note, id }, model.threshold));
    return cases.at(-1);
  });
  return made[0];
}

const upload = reporting(async (files) => {
  tell("");
  let first = null;
  try {
    for (const file of files) {
      const added = add(await (await request(`review/upload?name=${encodeURIComponent(file.name)}`, file)).json());
      first ??= added;
    }
  } finally {
    if (first) open(first);
  }
});

function drawMatches() {
  $("matches").hidden = !$("search").value.trim();
  $("matches").replaceChildren(...matches.map((match, place) =>
    element("li", { role: "option", ariaSelected: String(place === matchPlace), onmousedown: () => pick(match) },
      element("b", {}, match.code), match.title)));
  if (!matches.length) $("matches").append(element("li", {}, "No code matches."));
}

function pick(match) {
  $("search").value = "";
  drawMatches();
  $("note").focus();
  if (!match) return;
  current.added.set(match.code, match);
  actions.decide(match.code, "accepted");
  actions.select(match.code);
}

$("search").oninput = () => {
  const query = $("search").value;
  searching = reporting(async () => {
    const found = await (await request("review/search", { query })).json();
    if (query !== $("search").value) return;
    [matches, matchPlace] = [found, 0];
    drawMatches();
  })();
};
$("search").onblur = () => ($("matches").hidden = true);
$("search").onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    matchPlace = Math.max(0, Math.min(matches.length - 1, matchPlace + step));
    drawMatches();
  } else if (event.key === "Escape") pick(null);
  else if (event.key === "Enter") {
    await searching; // or a quick typist would get the match of half a query
    pick($("search").value.trim() ? matches[matchPlace] : null);
  }
};

const decideAndMove = (decision) => () => {
  actions.decide(current.selected, decision);
  actions.move(1);
};
const turn = (step) => () => cases[cases.indexOf(current) + step] && open(cases[cases.indexOf(current) + step]);
const KEYS = {
  arrowdown: () => actions.move(1),
  arrowup: () => actions.move(-1),
  a: decideAndMove("accepted"),
  r: decideAndMove("rejected"),
  u: () => actions.decide(current.selected, null),
  n: turn(1),
  p: turn(-1),
  "/": () => $("search").focus(),
};
document.onkeydown = (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  const act = KEYS[event.key.toLowerCase()];
  if (!act || !current || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
};

$("paste").onclick = () => {
  current = null;
  draw();
  $("text").focus();
};
$("entry").onsubmit = (event) => {
  event.preventDefault();
  tell("");
  // The id must differ from those of earlier days' downloads, which may be trained on together.
  open(add([{ id: `note-${new Date().toISOString().replace(/\D/g, "").slice(2, 14)}`, text: $("text").value }]));
  $("text").value = "";
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => upload([...$("files").files]).then(() => ($("files").value = ""));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
};
$("download").onclick = reporting(async () => {
  const open = cases.filter((item) => item.decisions.size && !item.finished);
  const rows = cases.filter((item) => item.finished).map((item) => item.row());
  tell(open.length ? `Left out, because a suggestion is still undecided: ${open.map((item) => item.id).join(", ")}.` : "");
  if (!rows.length) return;
  const href = URL.createObjectURL(await (await request("review/table", rows)).blob());
  element("a", { href, download: "decisions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  unsaved = open.length > 0;
});
window.onbeforeunload = (event) => (unsaved ? event.preventDefault() : undefined);

reporting(async () => {
  model = await (await request("model")).json();
  $("model").append(`${model.model}, ${model.codes.toLocaleString("en")} codes`);
  if (model.sensitivity === "synthetic") $("model").append(element("b", {}, "trained on synthetic notes"));
  if (model.caveat) $("model").append(element("b", {}, model.caveat));
  $("text").focus();
})();
