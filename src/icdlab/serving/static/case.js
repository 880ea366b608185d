// One note under review: the model's answer, the coder's edits to a ledger's account, and decisions.

export const ASSERTIONS = ["affirmed", "negated", "hypothetical", "family"];
const SHOWN = 8;
const CLEAR = 0.5; // a loose mention, which would count for less than this even if affirmed, is not marked
const NOTABLE = 0.5; // a contribution to the logit below this is not highlighted

export class Case {
  constructor({ id, text, patient_id = null }, threshold) {
    Object.assign(this, { id, text, patient_id, threshold });
    this.characters = Array.from(text); // the server counts code points, and JavaScript's strings do not
    this.answer = null;
    this.decisions = new Map();
    this.added = new Map();
    this.off = new Set();
    this.corrected = new Map();
    this.edited = new Set(); // codes whose account was edited stay in view
    this.selected = null;
  }

  assertion(entry, mention) {
    return this.corrected.get(entry.concept) ?? mention.assertion;
  }

  // What each concept adds to a code's logit when it is on, in the order that the model gave them.
  lines(code) {
    const score = (entry, assertionOf) =>
      1 - entry.mentions.reduce((doubt, m) => doubt * (1 - m.strengths[ASSERTIONS.indexOf(assertionOf(m))]), 1);
    return this.answer.account.entries
      .filter((entry) => code in entry.weights)
      .map((entry) => ({
        entry,
        on: !this.off.has(entry.concept),
        amount: entry.weights[code] * score(entry, (mention) => this.assertion(entry, mention)),
        size: Math.abs(entry.weights[code]),
      }))
      .sort((a, b) => b.size - a.size);
  }

  // Assigned codes, the nearest others, and whatever the coder has touched; best first.
  codes() {
    if (!this.answer) return [];
    const offered = this.answer.account?.codes.map((code) => {
      const logit = this.lines(code.code).reduce((sum, line) => sum + line.on * line.amount, code.bias);
      const probability = 1 / (1 + Math.exp(-logit));
      return { ...code, logit, probability, assigned: probability > this.threshold };
    }) ?? this.answer.codes;
    const shown = offered
      .toSorted((a, b) => b.probability - a.probability)
      .filter((c, place) => c.assigned || place < SHOWN || this.decisions.has(c.code) || this.edited.has(c.code));
    const added = [...this.added.values()].filter((c) => !shown.some((other) => other.code === c.code));
    return [...added, ...shown];
  }

  // Stretches of the note to mark, each as [start, end, class].
  marks() {
    if (!this.answer) return [];
    const { account, mentions, truncated, characters_read } = this.answer;
    const marks = truncated ? [[characters_read, this.characters.length, "unread"]] : [];
    if (!account) {
      const evidence = this.codes().find((code) => code.code === this.selected)?.evidence ?? [];
      return [...marks, ...mentions.map((m) => [m.start, m.end, m.assertion]), ...evidence.map((e) => [e.start, e.end, "evidence"])];
    }
    for (const entry of account.entries.filter((entry) => Math.max(...Object.values(entry.weights)) > 1)) {
      const doubted = entry.mentions.filter((m) => this.assertion(entry, m) !== "affirmed" && m.strengths[0] >= CLEAR);
      marks.push(...doubted.map((mention) => [mention.start, mention.end, this.assertion(entry, mention)]));
    }
    for (const line of this.lines(this.selected).filter((line) => line.on && Math.abs(line.amount) >= NOTABLE)) {
      const strength = (m) => m.strengths[ASSERTIONS.indexOf(this.assertion(line.entry, m))];
      const best = Math.max(...line.entry.mentions.map(strength));
      const telling = line.entry.mentions.filter((mention) => strength(mention) >= best / 2);
      marks.push(...telling.map((mention) => [mention.start, mention.end, line.amount > 0 ? "evidence" : "against"]));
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
