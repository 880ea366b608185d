"""The itemised account of one note, which is the prediction, and editing it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import prod

from scipy.special import expit

from icdlab.errors import IcdlabError
from icdlab.text.assertions import ASSERTIONS, Assertion


@dataclass(frozen=True)
class Occurrence:
    start: int
    end: int
    assertion: Assertion
    strengths: tuple[float, ...]  # what it would count for under each of ASSERTIONS

    @property
    def strength(self) -> float:
        return self.strengths[ASSERTIONS.index(self.assertion)]


@dataclass(frozen=True)
class Entry:
    """One concept in the note."""

    concept: str
    mentions: tuple[Occurrence, ...]
    weights: Mapping[str, float]  # by code
    on: bool = True

    @property
    def score(self) -> float:
        return self.on * (1 - prod(1 - mention.strength for mention in self.mentions))


@dataclass(frozen=True)
class Account:
    """logit(code) = bias(code) + the sum over concepts of score x weight, and nothing else."""

    biases: Mapping[str, float]
    entries: tuple[Entry, ...]

    def contributions(self, code: str) -> dict[str, float]:
        """By concept, largest first. Empty if the note has no evidence for or against the code."""
        found = {entry.concept: entry.score * entry.weights[code] for entry in self.entries if code in entry.weights}
        return dict(sorted(found.items(), key=lambda item: -abs(item[1])))

    def logit(self, code: str) -> float:
        return self.biases[code] + sum(self.contributions(code).values())

    def probability(self, code: str) -> float:
        return float(expit(self.logit(code)))

    def edit(self, off: Iterable[str] = (), assertions: Mapping[str, Assertion] | None = None) -> "Account":
        """Switch concepts off, or correct what the note asserts of them. No weight changes, and no text is read."""
        off, assertions = set(off), assertions or {}
        if (off | set(assertions)) - {entry.concept for entry in self.entries} or set(assertions.values()) - set(
            ASSERTIONS
        ):
            raise IcdlabError(f"an edit names concepts of this account, and assertions among {', '.join(ASSERTIONS)}")

        def edited(entry: Entry) -> Entry:
            mentions = tuple(replace(m, assertion=assertions.get(entry.concept, m.assertion)) for m in entry.mentions)
            return replace(entry, mentions=mentions, on=entry.on and entry.concept not in off)

        return replace(self, entries=tuple(map(edited, self.entries)))
