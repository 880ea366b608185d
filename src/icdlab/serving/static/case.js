// One note under review: the model's answer, and all that the coder has decided. `review` is files/reviews.py's Review.

import { Account } from "./account.js";

const SHOWN = 8;
const NOTABLE = 0.5; // a contribution to the logit below this is not highlighted
const TELLING = 0.5; // nor is a mention with less than this share of its line's strongest
const NO_ANSWER = { codes: [], mentions: [], truncated: false, model: "" }; // for a note that is coded blind

// Its keys are users' text, so they must not meet those of Object.prototype.
const table = (entries) => Object.assign(Object.create(null), entries);

export class Case {
  constructor(id, threshold, finished = false) {
    Object.assign(this, { id, threshold, finished, text: null, answer: null, account: null, selected: null });
    this.conflicts = { of: "", found: {} };
  }

  load({ text, patient_id = null, blind = false, review = null }) {
    Object.assign(this, { text, patient_id });
    this.characters = Array.from(text); // the server counts code points, and JavaScript's strings do not
    this.history = []; // the reviews before each change, with the code that it was about
    this.touched = new Set(); // codes whose account was edited stay in view
    this.restore(review ?? { revision: 0, blind });
    if (this.review.blind) this.answer = NO_ANSWER;
    return this;
  }

  restore({ decisions, titles, spans, edits, added = [], ...rest }) {
    const corrections = { off: edits?.off ?? [], corrected: table(edits?.corrected) };
    this.review = { ...rest, added, decisions: table(decisions), titles: table(titles), spans: table(spans), edits: corrections };
    this.finished = Boolean(rest.finished);
    if (this.answer) this.receive(this.answer);
  }

  receive(answer) {
    this.answer = answer;
    this.account = answer.account ? new Account(answer.account, this.review.edits) : null;
    const offered = this.account?.codes.map((code) => this.account.scored(code, this.threshold)) ?? answer.codes;
    this.offered = offered.toSorted((a, b) => b.probability - a.probability);
  }

  // The coder's own codes; then the assigned ones, the nearest others, and whatever the coder has touched.
  codes() {
    if (!this.answer) return [];
    const { decisions, titles } = this.review;
    const shown = (this.offered ?? []).filter((c, place) => c.assigned || place < SHOWN || c.code in decisions || this.touched.has(c.code));
    const own = Object.keys(titles).filter((code) => !shown.some((other) => other.code === code));
    return [...own.map((code) => ({ code, title: titles[code] })), ...shown];
  }

  undecided() {
    return this.codes().filter((code) => code.assigned && !(code.code in this.review.decisions));
  }

  // The codes that the note would get if the coder agreed with all that is left.
  standing() {
    const accepted = Object.keys(this.review.decisions).filter((code) => this.review.decisions[code] === "accepted");
    return [...accepted, ...this.undecided().map((code) => code.code)].sort();
  }

  // Every change goes through here, so that each can be undone.
  change(code, edit) {
    this.history.push({ code, review: structuredClone(this.review) });
    edit(this.review);
    this.stamp();
  }

  undo() {
    const { code, review } = this.history.pop();
    this.restore({ ...review, revision: this.review.revision });
    this.selected = code;
    this.stamp();
  }

  stamp() {
    const { review } = this;
    if (this.answer) {
      this.receive(this.answer);
      const assigned = this.answer.codes.filter((code) => code.assigned);
      review.model = this.answer.model;
      review.suggested = Object.fromEntries(assigned.map((code) => [code.code, code.probability]));
      review.finished = this.finished = Boolean(review.no_codes || Object.keys(review.decisions).length) && !this.undecided().length;
    }
    Object.assign(review, { revision: review.revision + 1, at: new Date().toISOString() });
  }

  decide({ code, title }, decision, isAdded = false) {
    this.change(code, (review) => {
      review.titles[code] = title;
      if (decision) review.decisions[code] = decision;
      else delete review.decisions[code];
      if (isAdded && !review.added.includes(code)) review.added.push(code);
      if (decision !== "rejected") review.no_codes = false;
    });
  }

  markNoCodes() {
    const standing = this.codes().filter(({ code }) => this.standing().includes(code));
    this.change(this.selected, (review) => {
      for (const { code, title } of standing) [review.decisions[code], review.titles[code]] = ["rejected", title];
      review.no_codes = true;
    });
  }

  // Stretches of the note to mark, each as [start, end, class].
  marks() {
    if (!this.answer) return [];
    const { mentions, truncated, characters_read } = this.answer;
    const marks = truncated ? [[characters_read, this.characters.length, "unread"]] : [];
    const code = this.codes().find((own) => own.code === this.selected);
    marks.push(...(this.review.spans[this.selected] ?? []).map(([start, end]) => [start, end, "attached"]));
    if (!this.account) {
      const evidence = code?.evidence ?? [];
      return [...marks, ...mentions.map((m) => [m.start, m.end, m.assertion]), ...evidence.map((e) => [e.start, e.end, "evidence"])];
    }
    const isWeighty = (match) => Object.values(match.links).some(([weight, lead]) => weight + lead > 1);
    for (const line of this.account.lines.filter((own) => this.account.assertion(own) !== "affirmed")) {
      if (line.matches.some(isWeighty)) marks.push([line.start, line.end, this.account.assertion(line)]);
    }
    for (const { shares, amount } of code?.bias === undefined ? [] : this.account.contributions(code)) {
      const strongest = Math.max(...shares.map((share) => share.amount / amount));
      const telling = Math.abs(amount) < NOTABLE ? [] : shares.filter((share) => share.amount / amount >= TELLING * strongest);
      marks.push(...telling.map(({ match }) => [match.start, match.end, amount > 0 ? "evidence" : "against"]));
    }
    return marks;
  }

  saved(withText) {
    const note = withText ? { text: this.text, patient_id: this.patient_id } : {};
    return { id: this.id, ...note, review: structuredClone(this.review) };
  }
}
