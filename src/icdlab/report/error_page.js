// Text reaches the page as text nodes only, never as markup.

const $ = (id) => document.getElementById(id);
const { models, meanings, ids, texts } = JSON.parse($("data").textContent);
const ROWS_AT_ONCE = 200;
const AROUND = 70; // characters on each side of a span
const share = (top, bottom) => (bottom ? top / bottom : null);
const COLUMNS = {
  Code: (row) => row.code,
  Title: (row) => row.title,
  Precision: (row) => share(row.hits, row.hits + row.false_alarms),
  Recall: (row) => share(row.hits, row.hits + row.misses),
  Hits: (row) => row.hits,
  Misses: (row) => row.misses,
  "False alarms": (row) => row.false_alarms,
  Kinds: (row) => row.kinds.map(([kind, count]) => `${kind} (${count})`.replaceAll(" ", "\u00a0")).join("\n"),
  "Confused with": (row) => row.confused_with.map(([code, count]) => `${code} (${count})`).join(", "),
};
const TEXT_COLUMNS = ["Code", "Title", "Kinds", "Confused with"];
const RATE_COLUMNS = ["Precision", "Recall"];
const view = { model: models[0], sortedBy: null, direction: 1, shown: ROWS_AT_ONCE, code: null };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function remark(text) {
  return element("p", { className: "note" }, text);
}

function compareRows(a, b) {
  const [first, second] = [a, b].map(COLUMNS[view.sortedBy]);
  if (first === null || second === null) return (first === null) - (second === null);
  return view.direction * (first < second ? -1 : first > second ? 1 : 0);
}

function cell(name, row) {
  const value = COLUMNS[name](row);
  if (name === "Code") return element("td", { className: "text" }, element("button", {}, value));
  if (TEXT_COLUMNS.includes(name)) return element("td", { className: "text long" }, value);
  return element("td", {}, RATE_COLUMNS.includes(name) ? (value?.toFixed(2) ?? "–") : value);
}

function sortBy(name) {
  const isCount = !TEXT_COLUMNS.includes(name) && !RATE_COLUMNS.includes(name);
  view.direction = view.sortedBy === name ? -view.direction : isCount ? -1 : 1;
  view.sortedBy = name;
  drawTable();
}

function drawTable() {
  const query = $("filter").value.trim().toLowerCase();
  const rows = view.model.codes.filter((row) => `${row.code} ${row.title}`.toLowerCase().includes(query));
  if (view.sortedBy) rows.sort(compareRows);
  const arrow = (name) => (name !== view.sortedBy ? "" : view.direction > 0 ? " ↑" : " ↓");
  $("header").replaceChildren(...Object.keys(COLUMNS).map((name) =>
    element("th", { className: TEXT_COLUMNS.includes(name) ? "text" : "" }, element("button", { onclick: () => sortBy(name) }, name + arrow(name)))));
  $("codes").replaceChildren(...rows.slice(0, view.shown).map((row) =>
    element("tr", { ariaCurrent: String(row.code === view.code), onclick: () => showCode(row) }, ...Object.keys(COLUMNS).map((name) => cell(name, row)))));
  $("more").hidden = rows.length <= view.shown;
  $("count").textContent = `${Math.min(rows.length, view.shown).toLocaleString("en")} of ${rows.length.toLocaleString("en")} codes`;
}

function exampleView({ note, code, side, probability, instead, evidence }) {
  const heading = element("p", {}, element("b", {}, `${ids[note]}: ${code} ${side === "missed" ? "missed" : "is a false alarm"}`), ` at ${probability.toFixed(3)}`);
  const other = instead.length ? [remark(`${side === "missed" ? "Assigned instead" : "The gold has"}: ${instead.join(", ")}.`)] : [];
  if (!evidence) return element("article", {}, heading, ...other, remark("Not quoted; --explained quotes more notes."));
  const characters = Array.from(texts[note]); // offsets count code points
  const part = (start, end) => characters.slice(Math.max(0, start), end).join("");
  const quotes = evidence.slice(0, 3).map(([start, end, assertion]) =>
    element("p", {}, `…${part(start - AROUND, start)}`, element("mark", {}, part(start, end)), `${part(end, end + AROUND)}…`, assertion === "affirmed" ? "" : ` (${assertion})`));
  return element("article", {}, heading, ...other, ...(quotes.length ? quotes : [remark("No support in the text: the model points at nothing.")]),
    element("details", {}, element("summary", {}, "The whole note"), element("pre", {}, texts[note])));
}

function exampleViews(examples) {
  return examples.toSorted((a, b) => !a.evidence - !b.evidence).map(exampleView);
}

function show(title, ...children) {
  $("examples").replaceChildren(element("h3", {}, title), ...children);
  $("examples").scrollTop = 0;
  drawTable();
}

function showCode(row) {
  view.code = row.code;
  const errors = row.misses + row.false_alarms;
  const sections = row.kinds.flatMap(([kind, count]) => {
    const examples = row.examples.filter((example) => example.kind === kind);
    const drawn = examples.length < count ? ` These ${examples.length} were drawn at random.` : "";
    return [element("h4", {}, `${kind[0].toUpperCase()}${kind.slice(1)}: ${count} of ${errors}`), remark(meanings[kind] + drawn), ...exampleViews(examples)];
  });
  const counts = row.kinds.map(([kind, count]) => `${kind} (${count})`).join(", ");
  const summary = errors ? `Its errors at the threshold of ${view.model.threshold.toFixed(3)}: ${counts}. predictions.csv has them all.` : "It has no errors.";
  show(`${row.code} ${row.title}`, remark(summary), ...sections);
}

function showModel() {
  view.model = models[$("model").selectedIndex];
  view.model.codes.length ? showCode(view.model.codes[0]) : drawTable();
}

$("model").append(...models.map((model) => element("option", {}, model.name)));
$("model").onchange = showModel;
$("filter").oninput = drawTable;
$("more").onclick = () => {
  view.shown += ROWS_AT_ONCE;
  drawTable();
};
$("disagreements").onclick = () => {
  view.code = null;
  const meaning = view.model.disagreements.length ? "The surest false alarms, 50 at most. The coder may have missed these codes." : "There are none at 0.9 or above.";
  show("Confident disagreements", remark(meaning), ...exampleViews(view.model.disagreements));
};
showModel();
