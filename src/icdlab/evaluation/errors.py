"""A model's misses and false alarms, on every gold code: one by one, by kind, and by code."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy.stats import hypergeom

from icdlab.evaluation.scope import CodeLists
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.sparse import SparseScores

Kind = Literal["plain miss", "narrow miss", "not a label", "wrong leaf", "false alarm", "confident false alarm"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NARROW = 0.5  # of the threshold
CONFIDENT, DISAGREEMENTS = 0.9, 50
EXAMPLES = 5  # of each kind, for each code
CONFUSIONS, LEAST_CONFUSED, CONFUSION_RISK = 3, 3, 0.05  # for each code; notes; of naming any pair by chance


class Decision(NamedTuple):
    """A code that is assigned to a note, or gold, or both."""

    note: int
    code: str
    probability: float  # 0 for a code that the model does not list
    assigned: bool
    gold: bool


def decisions(gold: CodeLists, scores: Scores | SparseScores, threshold: float) -> list[list[Decision]]:
    """For each note, likeliest first. No scope applies here."""
    place, by_note = {code: column for column, code in enumerate(scores.codes)}, []
    for note, (wanted, row) in enumerate(zip(gold, _rows(scores), strict=True)):
        assigned = {scores.codes[column] for column in np.flatnonzero(row > threshold)}
        stated = {code: float(row[place[code]]) if code in place else 0.0 for code in sorted(assigned.union(wanted))}
        own = [Decision(note, code, max(0.0, p), code in assigned, code in wanted) for code, p in stated.items()]
        by_note.append(sorted(own, key=lambda decision: -decision.probability))
    return by_note


def _rows(scores: Scores | SparseScores) -> Iterator[np.ndarray]:
    return iter(scores.matrix) if isinstance(scores, Scores) else scores.rows()


@dataclass(frozen=True)
class Mistake:
    note: int
    code: str
    side: Literal["missed", "false"]
    probability: float
    kind: Kind
    instead: tuple[str, ...]  # for a wrong leaf, the codes of its category that are wrong the other way


@dataclass(frozen=True)
class CodeErrors:
    code: str
    hits: int
    misses: int
    false_alarms: int
    kinds: dict[Kind, int]  # of all its errors, commonest first
    confused_with: list[tuple[str, int]]  # what was assigned in its place, and how often
    examples: list[Mistake]  # of each kind, drawn at random


@dataclass(frozen=True)
class ErrorAnalysis:
    decisions: list[list[Decision]]
    threshold: float
    category: Callable[[str], str]
    can_give: Collection[str] | None  # None for a model that is open to every code

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return [mistake for own in self.decisions for mistake in self._mistakes_in(own)]

    @cached_property
    def kinds(self) -> Counter[Kind]:
        return Counter(mistake.kind for mistake in self.mistakes)

    @cached_property
    def disagreements(self) -> list[Mistake]:
        """The surest false alarms, which are often codes that the coder missed."""
        sure = [own for own in self.mistakes if own.side == "false" and own.probability >= CONFIDENT]
        return sorted(sure, key=lambda own: -own.probability)[:DISAGREEMENTS]

    @cached_property
    def by_code(self) -> list[CodeErrors]:
        """Of the codes that are gold or assigned anywhere, most errors first, and those that it cannot give last."""
        of_kind: dict[str, dict[Kind, list[Mistake]]] = {code: {} for code in sorted(self._notes["any"])}
        for mistake in self.mistakes:
            of_kind[mistake.code].setdefault(mistake.kind, []).append(mistake)
        random, rows = Random(0), []
        for code, found in of_kind.items():
            kinds = sorted(found.items(), key=lambda item: -len(item[1]))
            rows.append(
                CodeErrors(
                    code=code,
                    hits=len(self._notes["hit"][code]),
                    misses=len(self._notes["missed"][code]),
                    false_alarms=len(self._notes["false"][code]),
                    kinds={kind: len(own) for kind, own in kinds},
                    confused_with=self._confusions[code].most_common(CONFUSIONS),
                    examples=[one for _, own in kinds for one in random.sample(own, min(EXAMPLES, len(own)))],
                )
            )
        return sorted(rows, key=lambda row: (not self._can_give(row.code), -row.misses - row.false_alarms))

    def _mistakes_in(self, note: list[Decision]) -> Iterator[Mistake]:
        wrong = [own for own in note if own.assigned != own.gold]
        relatives = defaultdict(list)
        for own in wrong:
            relatives[self.category(own.code), own.gold].append(own.code)
        for own in wrong:
            instead = tuple(relatives[self.category(own.code), not own.gold])
            kind: Kind = "wrong leaf" if instead else self._kind(own)
            yield Mistake(own.note, own.code, "missed" if own.gold else "false", own.probability, kind, instead)

    def _can_give(self, code: str) -> bool:
        return self.can_give is None or code in self.can_give

    def _kind(self, wrong: Decision) -> Kind:
        if wrong.assigned:
            return "confident false alarm" if wrong.probability >= CONFIDENT else "false alarm"
        if not self._can_give(wrong.code):
            return "not a label"
        return "narrow miss" if wrong.probability >= NARROW * self.threshold else "plain miss"

    @cached_property
    def _notes(self) -> dict[str, dict[str, set[int]]]:
        """By outcome and code."""
        notes: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for own in (own for note in self.decisions for own in note):
            notes["hit" if own.assigned == own.gold else "missed" if own.gold else "false"][own.code].add(own.note)
            notes["any"][own.code].add(own.note)
        return notes

    @cached_property
    def _confusions(self) -> dict[str, Counter[str]]:
        """Wrong leaves, and the codes of other categories that take a code's place. To share a note is not enough."""
        confusions: dict[str, Counter[str]] = defaultdict(Counter)
        for mistake in self.mistakes:
            if mistake.side == "missed":
                confusions[mistake.code].update(mistake.instead)
        hits, missed, false = (self._notes[outcome] for outcome in ("hit", "missed", "false"))
        false_in = [[own.code for own in note if not own.gold] for note in self.decisions]
        possible_pairs = sum(map(bool, missed.values())) * sum(map(bool, false.values()))
        for code, notes in missed.items():
            for other, count in Counter(other for note in notes for other in false_in[note]).items():
                # It explains most of the misses, it is rarer beside the hits, and chance would not give so many.
                if (
                    count >= max(LEAST_CONFUSED, len(notes) / 2)
                    and len(hits[code] & false[other]) <= len(hits[code]) * count / len(notes) / 2
                    and hypergeom.sf(count - 1, len(self.decisions), len(false[other]), len(notes)) * possible_pairs
                    < CONFUSION_RISK
                ):
                    confusions[code][other] = count
        return confusions
