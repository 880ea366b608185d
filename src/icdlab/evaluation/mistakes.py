"""A model's misses and false alarms: by code, by kind, and one by one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from icdlab.evaluation.metrics import Scorer

Side = Literal["missed", "false"]
Kind = Literal["wrong leaf", "wrong category", "no support in the text"]
CONFUSIONS = 3  # for each code


@dataclass(frozen=True)
class Mistake:
    note: int
    code: str
    side: Side
    probability: float  # 0 for a code that the model does not offer
    instead: tuple[str, ...]  # the note's false alarms for a miss, and its misses for a false alarm
    is_wrong_leaf: bool  # the other side has a code of the same category; `instead` then has only such codes

    def kind(self, has_support: bool) -> Kind:
        return "wrong leaf" if self.is_wrong_leaf else "wrong category" if has_support else "no support in the text"


@dataclass(frozen=True)
class CodeErrors:
    code: str
    hits: int
    misses: int
    false_alarms: int
    confused_with: list[tuple[str, int]]  # what was assigned in its place, and how often


def find_mistakes(
    scorer: Scorer, codes: Sequence[str], threshold: float, category: Callable[[str], str]
) -> Iterator[Mistake]:
    """`codes` are the scorer's columns."""
    _, assigned, gold = scorer.decisions(threshold)
    categories = list(map(category, codes))
    for note in np.flatnonzero(~scorer.decisions(threshold).is_exact).tolist():
        given, wanted = (set(own.indices[own.indptr[note] : own.indptr[note + 1]].tolist()) for own in (assigned, gold))
        sides: dict[Side, tuple[set[int], set[int]]] = {"missed": (wanted, given), "false": (given, wanted)}
        for side, (own, other) in sides.items():
            opposite, near = sorted(other - own), {categories[column] for column in other}
            for column in sorted(own - other):
                is_leaf = categories[column] in near
                instead = [codes[place] for place in opposite if not is_leaf or categories[place] == categories[column]]
                probability = max(0.0, float(scorer.scores[note, column]))
                yield Mistake(note, codes[column], side, probability, tuple(instead), is_leaf)


def errors_by_code(
    scorer: Scorer, codes: Sequence[str], threshold: float, mistakes: Sequence[Mistake]
) -> list[CodeErrors]:
    """Of the codes that are gold or assigned anywhere. A confusion is within a category, or else it has to recur."""
    hits, assigned, gold = (cells.sum(axis=0).tolist() for cells in scorer.decisions(threshold))
    together: dict[str, Counter[str]] = {}
    related: set[tuple[str, str]] = set()
    for mistake in (mistake for mistake in mistakes if mistake.side == "missed"):
        together.setdefault(mistake.code, Counter()).update(mistake.instead)
        related.update((mistake.code, other) for other in mistake.instead if mistake.is_wrong_leaf)

    def confusions(code: str) -> list[tuple[str, int]]:
        counts = together.get(code, Counter()).most_common()
        return [(other, count) for other, count in counts if count > 1 or (code, other) in related][:CONFUSIONS]

    return [
        CodeErrors(code, hits[place], gold[place] - hits[place], assigned[place] - hits[place], confusions(code))
        for place, code in enumerate(codes)
        if gold[place] or assigned[place]
    ]
