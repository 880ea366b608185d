// Drawing a case. Text reaches the page as text nodes only, never as markup.

import { ASSERTIONS } from "./account.js";

const LINES_SHOWN = 6;

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== false && child !== undefined));
  return made;
}

const signed = (amount) => (amount < 0 ? "−" : "+") + Math.abs(amount).toFixed(2);
const percent = (share) => (share > 0.995 ? ">99%" : share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export function noteView(current) {
  const marks = current.marks();
  const cuts = [...new Set([0, current.characters.length, ...marks.flatMap(([start, end]) => [start, end])])];
  const starting = Map.groupBy(marks, ([start]) => start);
  let open = [];
  cuts.sort((a, b) => a - b);
  const pieces = document.createDocumentFragment();
  cuts.slice(1).forEach((end, place) => {
    const start = cuts[place];
    const text = current.characters.slice(start, end).join("");
    open = [...open, ...(starting.get(start) ?? [])].filter((mark) => start < mark[1]);
    const kinds = new Set(open.map((mark) => mark[2]));
    if (kinds.has("evidence")) kinds.delete("against");
    const mark = element("mark", { className: [...kinds].join(" ") }, text);
    mark.dataset.start = start;
    pieces.append(kinds.size ? mark : text);
  });
  return pieces;
}

export function codeViews(current, actions) {
  const codes = current.codes();
  const { decisions } = current.review;
  const firstBelow = codes.find((code) => code.assigned === false);
  return codes.flatMap((code) => {
    const button = (className, label, sign, decision) =>
      element("button", { className, title: label, ariaLabel: `${label} ${code.code}`, onclick: (event) => {
        event.stopPropagation();
        actions.decide(code, decisions[code.code] === decision ? null : decision);
      } }, sign);
    const row = element("div", { className: "row", onclick: () => actions.select(code.code) },
      element("b", {}, code.code),
      element("span", { className: "title" }, code.title,
        code.only_unaffirmed && element("em", { className: "flag" }, "The note affirms none of its evidence."),
        conflictView(current.conflicts.found[code.code])),
      element("span", { className: "probability" }, code.probability === undefined ? "added" : percent(code.probability)),
      button("accept", "Accept", "✓", "accepted"),
      button("reject", "Reject", "✕", "rejected"));
    const chosen = code.code === current.selected;
    const className = `${code.assigned === false ? "below" : ""} ${decisions[code.code] ?? ""}`;
    const item = element("li", { className, ariaCurrent: String(chosen) }, row,
      chosen && attachedView(current, code, actions), chosen && detailView(current, code, actions));
    item.dataset.code = code.code;
    const divider = `Not suggested: under the model's threshold of ${percent(current.threshold)}`;
    return code === firstBelow ? [element("li", { className: "divider" }, divider), item] : [item];
  });
}

const conflictView = (others) =>
  Array.isArray(others) && element("em", { className: "flag" }, `An Excludes1 note forbids it beside ${others.join(", ")}.`);

function attachedView(current, { code }, actions) {
  const quotes = (current.review.spans[code] ?? []).map(([start, end], place) =>
    element("button", { title: "Detach", onclick: () => actions.detach(code, place) }, `${current.characters.slice(start, end).join("")} ✕`));
  return quotes.length > 0 && element("div", { className: "detail attached" }, ...quotes);
}

// The selected words of the note, as [start, end] in code points; null if there are none.
export function selectedSpan() {
  const range = getSelection().rangeCount ? getSelection().getRangeAt(0) : null;
  if (!range || !$("note").contains(range.commonAncestorContainer) || !range.toString().trim()) return null;
  const before = new Range();
  before.setStart($("note"), 0);
  before.setEnd(range.startContainer, range.startOffset);
  const words = range.toString();
  const start = Array.from(before.toString() + words.match(/^\s*/)[0]).length;
  return [start, start + Array.from(words.trim()).length];
}

function detailView(current, code, actions) {
  if (code.bias !== undefined) return accountView(current, code, actions);
  if (!code.evidence) return null;
  const quotes = code.evidence.map((span) => element("button", { onclick: () => actions.reveal(span.start) },
    span.text, span.assertion !== "affirmed" && element("em", {}, ` (${span.assertion})`)));
  return element("div", { className: "detail" }, ...(quotes.length ? quotes : [element("p", {}, "No supporting text found.")]));
}

function accountView(current, code, actions) {
  const { account } = current;
  const lines = account.contributions(code);
  const scale = Math.max(1, ...lines.map((own) => Math.max(own.size, Math.abs(own.amount))));
  const lineView = ({ line, shares, amount }) => {
    const options = ASSERTIONS.map((name) => element("option", { selected: account.assertion(line) === name }, name));
    const bar = element("div", { className: `bar ${amount < 0 ? "negative" : ""}` });
    bar.style.width = `${(100 * Math.abs(amount)) / scale}%`;
    const toggle = { type: "checkbox", id: `on ${line.name}`, checked: account.isOn(line), onchange: () => actions.toggle(line.name) };
    const choice = { id: `is ${line.name}`, ariaLabel: `Assertion of ${line.name}` };
    const title = `Concepts: ${[...new Set(shares.map(({ match }) => match.concept))].join("; ")}`;
    return element("div", { className: `line ${account.isOn(line) ? "" : "off"}` },
      element("label", { title }, element("input", toggle), element("span", {}, line.name)),
      element("select", { ...choice, onchange: (event) => actions.correct(line.name, event.target.value) }, ...options),
      bar,
      element("span", { className: "amount" }, signed(amount)));
  };
  const sum = (label, amount, className = "") =>
    element("div", { className: `line sum ${className}` }, element("span", {}, label), element("span", { className: "amount" }, signed(amount)));
  const rest = lines.slice(LINES_SHOWN);
  const restTotal = rest.reduce((total, line) => total + line.amount, 0);
  const folded = { open: Boolean(current.unfolded), ontoggle: (event) => (current.unfolded = event.target.open) };
  return element("div", { className: "detail" },
    element("p", {}, lines.some((line) => line.amount > 0) ? "These lines are the whole prediction. Edit one and every code follows." : "No supporting text found."),
    ...lines.slice(0, LINES_SHOWN).map(lineView),
    rest.length > 0 && element("details", folded, element("summary", {}, `${rest.length} smaller ones, together ${signed(restTotal)}`), ...rest.map(lineView)),
    ...account.fired(code).map((rule) => element("div", { className: `line sum ${account.isOn(rule) ? "" : "off"}` },
      element("label", {}, element("input", { type: "checkbox", checked: account.isOn(rule), onchange: () => actions.toggle(rule.name) }), element("span", {}, rule.name)),
      element("span", { className: "amount" }, signed(account.isOn(rule) * rule.amount)))),
    sum("Before reading the note", code.bias),
    sum(`Log-odds, which is ${percent(code.probability)}`, code.logit, "total"));
}

export function conceptViews(current, model) {
  const scores = current.answer?.concept_scores;
  if (!scores?.length) return [];
  const caution = model.model === "shifamind"
    ? "These come from a side head. They do not drive the prediction: changing them would change no code."
    : "The scores of the concepts that this note mentions. The codes follow from all concepts' scores.";
  return [element("h2", {}, "Concept scores"), element("p", {}, caution), ...scores.map(([name, score]) => element("span", {}, `${name} ${percent(score)}`))];
}
