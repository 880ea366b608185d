// A ledger's account in the browser, so that an edit moves the codes at once. It follows models/ledger/account.py.

export const ASSERTIONS = ["affirmed", "negated", "uncertain", "hypothetical", "family"];

const sum = (values) => values.reduce((total, value) => total + value, 0);

export class Account {
  // `edits` has the names of the lines that are off, and the corrected assertions by name.
  constructor({ codes, lines, rules }, edits) {
    Object.assign(this, { codes, lines, rules, edits });
    const linked = lines.flatMap((line) =>
      line.matches.flatMap((match) => Object.keys(match.links).map((code) => ({ code, line, match }))));
    this.linked = Map.groupBy(linked, ({ code }) => code);
  }

  assertion(line) {
    return this.edits.corrected[line.name] ?? line.assertion;
  }

  isOn(line) {
    return !this.edits.off.includes(line.name);
  }

  strength(line, match, code) {
    if (!this.isOn(line)) return 0;
    if (code.ofFamily) return this.assertion(line) === "family" ? match.strengths.affirmed : 0;
    return match.strengths[this.assertion(line)];
  }

  // What each mention adds to a code's logit.
  shares(code) {
    const mentions = (this.linked.get(code.code) ?? []).map((own) => ({ ...own, strength: this.strength(own.line, own.match, code) }));
    const concepts = [...Map.groupBy(mentions, ({ match }) => `${match.concept} ${match.is_repeatable || match.start}`).values()];
    const terms = concepts.map((group) => {
      const score = 1 - group.reduce((doubt, own) => doubt * (1 - own.strength), 1);
      const [weight, lead] = group[0].match.links[code.code];
      return { group, added: score * weight, claim: score * lead };
    });
    const claims = terms.map((term) => term.claim);
    const leadPerClaim = sum(claims) ? claims.reduce((a, b) => Math.max(a, b)) / sum(claims) : 0;
    return terms.flatMap(({ group, added, claim }) => {
      const whole = sum(group.map((own) => own.strength));
      return group.map((own) => ({ ...own, amount: whole ? ((added + claim * leadPerClaim) * own.strength) / whole : 0 }));
    });
  }

  // By line, in an order that no edit changes. `size` is about what the line could add.
  contributions(code) {
    return [...Map.groupBy(this.shares(code), ({ line }) => line)]
      .map(([line, shares]) => ({
        line,
        shares,
        amount: sum(shares.map((share) => share.amount)),
        size: Math.abs(sum(shares.map(({ match }) => match.strengths.affirmed * sum(match.links[code.code])))),
      }))
      .sort((a, b) => b.size - a.size);
  }

  logitOfLines(code) {
    return code.bias + sum(this.shares(code).map((share) => share.amount));
  }

  // The rules of the classification that apply to a code, whether they are on or off.
  fired(code) {
    const stands = (name) => this.codes.some((other) => other.code === name && this.logitOfLines(other) > 0);
    return this.rules.filter((rule) => rule.code === code.code && rule.because.every(stands));
  }

  scored(code, threshold) {
    const shares = this.shares(code);
    const logit = this.logitOfLines(code) + sum(this.fired(code).map((rule) => this.isOn(rule) * rule.amount));
    const probability = 1 / (1 + Math.exp(-logit));
    const speaking = shares.filter((share) => share.amount > 0.1);
    const fitting = code.ofFamily ? "family" : "affirmed";
    const only_unaffirmed = speaking.length > 0 && !speaking.some(({ line }) => this.assertion(line) === fitting);
    return { ...code, logit, probability, assigned: probability > threshold, only_unaffirmed };
  }
}
