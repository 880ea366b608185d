"""The itemised account of one note, which is the prediction, and editing it.

    score(concept, code) = 1 - the product, over the concept's mentions that count for the code, of (1 - strength)
    logit(code) = bias(code) + the sum over concepts of score x weight + the largest of score x lead

Each line is one stretch of the note. A concept's term is shared among the lines that mention it, by their strength, and
the lead among the concepts, by their claims to it. Starter's account also has a line for each rule that fires.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, prod
from typing import NamedTuple

from icdlab.errors import IcdlabError
from icdlab.text.assertions import ASSERTIONS, Assertion


class Link(NamedTuple):
    weight: float
    lead: float  # what is added once, for the code's strongest concept


@dataclass(frozen=True)
class Match:
    """One mention of one concept, within a line."""

    concept: str
    start: int
    end: int
    strengths: Mapping[Assertion, float]  # what it counts for under each assertion, from 0 to 1
    links: Mapping[str, Link]  # by code, without those that the line's side, type or stage contradicts
    is_repeatable: bool = True  # False for a near match, which is a concept of its own wherever it stands


@dataclass(frozen=True)
class Line:
    name: str  # its words in lower case, numbered if another line has the same
    start: int
    end: int
    assertion: Assertion
    matches: tuple[Match, ...]
    on: bool = True


@dataclass(frozen=True)
class Rule:
    """A rule of the classification. It fires when the lines by themselves speak for each code of `because`."""

    name: str
    code: str
    amount: float
    because: tuple[str, ...]
    on: bool = True


class Share(NamedTuple):
    line: Line
    match: Match
    amount: float


@dataclass(frozen=True)
class Account:
    biases: Mapping[str, float]  # of the codes that this note can get
    lines: tuple[Line, ...]
    family_codes: frozenset[str] = frozenset()  # for which only a relative's condition counts
    rules: tuple[Rule, ...] = ()

    def shares(self, code: str) -> list[Share]:
        """What each mention adds to a code's logit."""
        by_concept: dict[tuple[str, int], list[Share]] = {}
        for line, match in self._linked.get(code, ()):
            concept = match.concept, -1 if match.is_repeatable else match.start
            by_concept.setdefault(concept, []).append(Share(line, match, self._strength(line, match, code)))
        groups = list(by_concept.values())
        scores = [1 - prod(1 - strength for _, _, strength in group) for group in groups]
        links = [group[0].match.links[code] for group in groups]
        claims = [score * link.lead for score, link in zip(scores, links, strict=True)]
        lead_per_claim = max(claims) / sum(claims) if any(claims) else 0.0
        shares = []
        for group, score, link, claim in zip(groups, scores, links, claims, strict=True):
            term, whole = score * link.weight + claim * lead_per_claim, sum(own.amount for own in group)
            shares += [own._replace(amount=term * own.amount / whole if whole else 0.0) for own in group]
        return shares

    def contributions(self, code: str) -> dict[str, float]:
        """By line, largest first. Empty if the note has nothing that is linked to the code."""
        found: dict[str, float] = {}
        for line, _, amount in self.shares(code):
            found[line.name] = found.get(line.name, 0.0) + amount
        found |= {rule.name: rule.amount for rule in self.fired(code)}
        return dict(sorted(found.items(), key=lambda item: -abs(item[1])))

    def fired(self, code: str) -> list[Rule]:
        own = (rule for rule in self.rules if rule.code == code and rule.on)
        return [rule for rule in own if all(self.logit_of_lines(other) > 0 for other in rule.because)]

    def logit_of_lines(self, code: str) -> float:
        return self.biases[code] + sum(share.amount for share in self.shares(code))

    def logit(self, code: str) -> float:
        return self.biases[code] + sum(self.contributions(code).values())

    def probability(self, code: str) -> float:
        return 1 / (1 + exp(min(700, -self.logit(code))))

    def offering(self, biases: Mapping[str, float]) -> Account:
        """With these codes too, and first."""
        return replace(self, biases={**biases, **self.biases})

    def edit(self, off: Iterable[str] = (), assertions: Mapping[str, Assertion] | None = None) -> Account:
        """Switch lines off, or correct what they assert. A name that is no line's stands for all that hold it."""
        if set((assertions or {}).values()) - set(ASSERTIONS):
            raise IcdlabError(f"an assertion is one of {', '.join(ASSERTIONS)}")
        switched = {line for name in off for line in self._named(name)}
        corrected = {line: assertion for name, assertion in (assertions or {}).items() for line in self._named(name)}
        lines = (
            replace(line, on=line.on and line.name not in switched, assertion=corrected.get(line.name, line.assertion))
            for line in self.lines
        )
        rules = (replace(rule, on=rule.on and rule.name not in switched) for rule in self.rules)
        return replace(self, lines=tuple(lines), rules=tuple(rules))

    def _named(self, name: str) -> list[str]:
        if name in [line.name for line in self.lines] + [rule.name for rule in self.rules]:
            return [name]
        holding = [
            line.name
            for line in self.lines
            if f" {name.lower()} " in f" {line.name} " or any(match.concept == name for match in line.matches)
        ]
        if not holding:
            raise IcdlabError("an edit names lines or concepts of this account; `contributions` lists the lines")
        return holding

    def _strength(self, line: Line, match: Match, code: str) -> float:
        if code in self.family_codes:
            return match.strengths["affirmed"] * (line.on and line.assertion == "family")
        return match.strengths[line.assertion] * line.on

    @cached_property
    def _linked(self) -> dict[str, list[tuple[Line, Match]]]:
        linked: dict[str, list[tuple[Line, Match]]] = {}
        for line in self.lines:
            for match in line.matches:
                for code in match.links:
                    linked.setdefault(code, []).append((line, match))
        return linked


def line_names(wordings: Sequence[str]) -> list[str]:
    names = [" ".join(wording.lower().split()) for wording in wordings]
    totals, seen, numbered = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return numbered
