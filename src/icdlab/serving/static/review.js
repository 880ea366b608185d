// The review page: its state, its actions and its keys.

import { Case } from "./case.js";
import { setUpFinder } from "./finder.js";
import { drawList, scrollListTo } from "./list.js";
import { Outbox } from "./saving.js";
import { insist, Refusal, request } from "./server.js";
import { $, codeViews, conceptViews, element, noteView, selectedSpan } from "./views.js";

const [model, queue] = await Promise.all([insist("model"), insist("review/queue")]); // `icdlab serve` has no queue
const cases = (queue?.notes ?? []).map(([id, finished]) => new Case(id, model.threshold, finished));
const byId = new Map(cases.map((item) => [item.id, item]));
const downloaded = new Map(); // each case's revision when it last was
let current = null;
let adding = 0; // codes whose search has not answered yet

function tell(message) {
  $("message").textContent = message;
  $("message").hidden = !message;
}

const describe = (error) => (error instanceof Refusal ? error.message : "The server does not answer. Your decisions are still here.");
const reporting = (work) => async (...values) => {
  try {
    await work(...values);
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof TypeError)) throw error;
    tell(describe(error));
  }
};

function drawSaved() {
  const waiting = outbox.changes.length + adding;
  $("saved").textContent = !queue ? "" : waiting ? `${waiting} to save…` : `All saved in ${queue.file}`;
}

const outbox = new Outbox(drawSaved, (item, refusal) => {
  tell(`A change to ${item.id} was not saved: ${refusal.message}.`);
  Object.assign(item, { text: null, answer: null, account: null, offered: null });
  if (item === current) open(item);
});

function draw() {
  const focused = document.activeElement.id;
  drawList(cases, current, open);
  $("download").disabled = !cases.some((item) => item.review?.revision);
  $("entry").hidden = Boolean(current);
  $("sheet").hidden = !current;
  for (const id of ["search", "none", "attach"]) $(id).disabled = !current?.answer;
  $("remove").disabled = !current?.text;
  $("none").ariaPressed = String(Boolean(current?.answer && current.review.no_codes));
  $("codes").replaceChildren(...(current?.answer ? codeViews(current, actions) : []));
  $("concepts").replaceChildren(...(current ? conceptViews(current, model) : []));
  if (!current) return;
  const remark = !current.answer ? "Reading the note…"
    : current.review.blind ? "This note is coded without suggestions, so that it can test a model. Add its codes, or press X."
    : current.standing().length || current.finished ? "" : "No code is suggested. Add one, or press X if there is none.";
  if (remark) $("codes").prepend(element("li", { className: "divider" }, remark));
  $("name").textContent = current.id;
  $("note").replaceChildren(current.text ? noteView(current) : "");
  $("truncated").hidden = !current.answer?.truncated;
  $("truncated").textContent = "This note is longer than the model's context. The grey text was not read.";
  if (focused) $(focused)?.focus({ preventScroll: true });
}

async function fetchNote(item, isWanted) {
  const note = item.text ? null : await insist("review/open", { id: item.id }, isWanted);
  if (note && !item.text) item.load(note);
  const answer = item.answer || !item.text ? null : await insist("review/note", { text: item.text }, isWanted);
  if (answer && !item.answer) item.receive(answer);
}

const open = reporting(async (item) => {
  current = item;
  scrollListTo(cases.indexOf(item), cases.length);
  draw();
  $("note").focus();
  $("note").scrollTop = 0;
  if (!item.answer) await fetchNote(item, () => item === current);
  if (item !== current || !item.answer) return;
  actions.select(item.selected ?? (item.undecided()[0] ?? item.codes().find((code) => code.assigned !== false))?.code);
  const next = cases[cases.indexOf(item) + 1];
  let attempts = 2; // one for its text and one for its codes
  if (next) fetchNote(next, () => attempts-- > 0).catch(() => {}); // opening it will say what is wrong
  await findConflicts(item);
});

async function findConflicts(item) {
  const codes = item.standing();
  if (item.conflicts.of === codes.join()) return;
  item.conflicts.of = codes.join();
  const found = codes.length > 1 ? await insist("review/conflicts", { codes }, () => item.conflicts.of === codes.join()) : {};
  if (item.conflicts.of !== codes.join() || JSON.stringify(found) === JSON.stringify(item.conflicts.found)) return;
  item.conflicts.found = found;
  if (item === current) draw();
}

function changed(item) {
  if (queue) outbox.add(item, item.saved(item.review.revision === 1));
  draw();
  if (item.answer) reporting(findConflicts)(item);
}

function editAccount(edit) {
  current.touched.add(current.selected);
  current.change(current.selected, (review) => edit(review.edits));
  changed(current);
}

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
    if ((current.review.decisions[code.code] ?? null) === decision) return;
    current.decide(code, decision);
    changed(current);
  },
  // A key moves on to suggestions only. After the last, no code is chosen, so one key too many decides nothing.
  decideAndMove(decision) {
    const code = current.codes().find((own) => own.code === current.selected);
    if (!code) return;
    actions.decide(code, decision);
    actions.select(current.undecided()[0]?.code);
  },
  undo() {
    if (!current.history.length) return;
    current.undo();
    changed(current);
  },
  markNoCodes() {
    if (current.review.no_codes && current.finished) return;
    current.markNoCodes();
    current.selected = null;
    changed(current);
  },
  attach() {
    const [span, code] = [selectedSpan(), current.selected];
    tell(span && code ? "" : "Choose a code, and then select its words in the note.");
    if (!span || !code) return;
    current.change(code, ({ spans }) => (spans[code] = [...(spans[code] ?? []), span]));
    changed(current);
  },
  detach(code, place) {
    current.change(code, ({ spans }) => spans[code].splice(place, 1));
    changed(current);
  },
  reveal(start) {
    document.querySelector(`#note [data-start="${start}"]`)?.scrollIntoView({ block: "center" });
  },
  toggle(name) {
    editAccount((edits) => (edits.off = edits.off.includes(name) ? edits.off.filter((other) => other !== name) : [...edits.off, name]));
  },
  correct(name, assertion) {
    editAccount((edits) => (edits.corrected[name] = assertion));
  },
  remove() {
    const [item, place] = [current, cases.indexOf(current)];
    if (Object.keys(item.review.decisions).length && !confirm(`Remove ${item.id} and its decisions?`)) return;
    item.change(null, (review) => (review.removed = true));
    cases.splice(place, 1);
    current = null;
    changed(item);
    if (cases.length) open(cases[Math.min(place, cases.length - 1)]);
  },
};

function addCode(item, match) {
  item.decide(match, "accepted", true);
  changed(item);
}

setUpFinder({
  tell,
  reporting,
  currentCase: () => current,
  add(item, match) {
    current.selected = match.code;
    addCode(item, match);
  },
  addLater: reporting(async (item, search) => {
    adding++;
    drawSaved();
    const match = await search.finally(() => adding--);
    if (match) addCode(item, match);
    drawSaved();
  }),
});

// The same note again is not added twice. Another note with a taken id gets a number.
async function addNote(note) {
  for (let copy = 1; ; copy++) {
    const id = copy === 1 ? note.id : `${note.id} (${copy})`;
    const known = byId.get(id) ?? new Case(id, model.threshold);
    const stored = queue && !known.text ? await insist("review/open", { id }) : null;
    if (stored) known.load(stored);
    if (known.text && known.text !== note.text) continue;
    const isNew = !known.text;
    if (isNew) known.load({ ...note, review: null });
    if (!byId.has(id) || known.review.removed) cases.push(known);
    byId.set(id, known);
    const takesReview = note.review && !known.review.revision;
    if (takesReview) known.load({ ...note, review: { ...note.review, revision: 0 } });
    if (takesReview || known.review.removed || (isNew && queue)) {
      Object.assign(known.review, { removed: false, revision: known.review.revision + 1 });
      if (takesReview) downloaded.set(known, known.review.revision);
      if (queue) outbox.add(known, known.saved(true));
    }
    return known;
  }
}

const upload = reporting(async (files) => {
  const [added, problems] = [[], []];
  for (const file of files) {
    try {
      for (const note of await (await request(`review/upload?name=${encodeURIComponent(file.name)}`, file)).json()) added.push(await addNote(note));
    } catch (error) {
      problems.push(describe(error).includes(file.name) ? describe(error) : `${file.name}: ${describe(error)}`);
    }
  }
  tell(problems.join("\n"));
  if (added.length) open(added.find((item) => !item.finished) ?? added[0]);
});

const download = reporting(async () => {
  const begun = cases.filter((item) => item.review?.revision && !item.finished);
  const finished = cases.filter((item) => item.finished).map((item) => [item, item.saved(true)]);
  const left = begun.length ? `Left out, because a suggestion is still undecided: ${begun.map((item) => item.id).join(", ")}.` : "";
  tell(left);
  if (!finished.length) return;
  const href = URL.createObjectURL(await (await request("review/table", finished.map(([, note]) => note))).blob());
  element("a", { href, download: "decisions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  for (const [item, note] of finished) downloaded.set(item, note.review.revision);
});

const turn = (step) => cases[cases.indexOf(current) + step] && open(cases[cases.indexOf(current) + step]);
const TURNS = { n: 1, p: -1 };
const KEYS = {
  arrowdown: () => actions.move(1),
  arrowup: () => actions.move(-1),
  a: () => actions.decideAndMove("accepted"),
  r: () => actions.decideAndMove("rejected"),
  u: actions.undo,
  x: actions.markNoCodes,
  e: actions.attach,
  "/": () => $("search").focus(),
};
document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const isTheirs = event.target.matches(key.startsWith("arrow") ? "textarea, input, select" : "textarea, input:not([type=checkbox])");
  if (!(key in KEYS || key in TURNS) || !current || isTheirs || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (key in TURNS) turn(TURNS[key]);
  else if (current.answer) KEYS[key](); // nothing is decided about codes that are not on the screen yet
};

$("none").onclick = actions.markNoCodes;
$("attach").onmousedown = (event) => event.preventDefault(); // keeps the selection
$("attach").onclick = actions.attach;
$("remove").onclick = actions.remove;
$("download").onclick = download;
$("queue").onscroll = () => drawList(cases, current, open);
$("paste").onclick = () => {
  current = null;
  draw();
  $("text").focus();
};
$("entry").onsubmit = reporting(async (event) => {
  event.preventDefault();
  tell($("text").value.trim() ? "" : "The note is empty.");
  if (!$("text").value.trim()) return;
  // The id must differ from those of earlier days' downloads, which may be trained on together.
  open(await addNote({ id: `note-${new Date().toISOString().replace(/\D/g, "").slice(2, 14)}`, text: $("text").value }));
  $("text").value = "";
});
$("choose").onclick = () => $("files").click();
$("files").onchange = () => upload([...$("files").files]).then(() => ($("files").value = ""));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
};
window.onbeforeunload = (event) => {
  const isBehind = (item) => (item.review?.revision ?? 0) > (downloaded.get(item) ?? 0);
  if ($("text").value.trim() || adding || (queue ? outbox.changes.length : cases.some(isBehind))) event.preventDefault();
};

$("model").append(model.codes ? `${model.model}, ${model.codes.toLocaleString("en")} codes` : model.model);
if (model.sensitivity === "synthetic") $("model").append(element("b", {}, "trained on synthetic notes"));
if (model.caveat) $("model").append(element("b", {}, model.caveat));
$("download").hidden = $("unstored").hidden = Boolean(queue);
drawSaved();
if (cases.length) open(cases.find((item) => !item.finished) ?? cases[0]);
else $("text").focus();
if ($("files").files.length) $("files").onchange(); // chosen while the page was starting
