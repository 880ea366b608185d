// One note under review: the model's answer, the coder's edits to a ledger's account, and decisions.

import { Account } from "./account.js";

const SHOWN = 8;
const NOTABLE = 0.5; // a contribution to the logit below this is not highlighted
const TELLING = 0.5; // nor is a mention with less than this share of its line's strongest

export class Case {
  constructor({ id, text, patient_id = null }, threshold) {
    Object.assign(this, { id, text, patient_id, threshold });
    this.characters = Array.from(text); // the server counts code points, and JavaScript's strings do not
    this.answer = null;
    this.account = null;
    this.decisions = new Map();
    this.added = new Map();
    this.edits = { off: [], corrected: Object.create(null) };
    this.edited = new Set(); // codes whose account was edited stay in view
    this.selected = null;
  }

  receive(answer) {
    this.answer = answer;
    this.account = answer.account ? new Account(answer.account, this.edits) : null;
  }

  // Assigned codes, the nearest others, and whatever the coder has touched; best first.
  codes() {
    if (!this.answer) return [];
    const offered = this.account?.codes.map((code) => this.account.scored(code, this.threshold)) ?? this.answer.codes;
    const shown = offered
      .toSorted((a, b) => b.probability - a.probability)
      .filter((c, place) => c.assigned || place < SHOWN || this.decisions.has(c.code) || this.edited.has(c.code));
    const added = [...this.added.values()].filter((c) => !shown.some((other) => other.code === c.code));
    return [...added, ...shown];
  }

  // Stretches of the note to mark, each as [start, end, class].
  marks() {
    if (!this.answer) return [];
    const { mentions, truncated, characters_read } = this.answer;
    const marks = truncated ? [[characters_read, this.characters.length, "unread"]] : [];
    const code = this.codes().find((own) => own.code === this.selected);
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

  // Finished once the coder has decided something, and every suggestion.
  get finished() {
    return this.decisions.size > 0 && this.codes().every((code) => !code.assigned || this.decisions.has(code.code));
  }

  row() {
    const codes = [...this.decisions].filter(([, decision]) => decision === "accepted").map(([code]) => code);
    return { id: this.id, patient_id: this.patient_id, text: this.text, codes };
  }
}
