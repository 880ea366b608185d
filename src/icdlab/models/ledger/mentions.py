"""Mentions of concepts, and the kinds of mention whose strengths are learned."""

from dataclasses import dataclass

import numpy as np

from icdlab.models.ledger.notes import PLACES, Notes
from icdlab.text.assertions import ASSERTIONS

GAPS, RESTS = (1, 2, 4), (1, 3)  # where the classes of each begin
# A mention's kind is its value on each of these, as one number.
FACTORS = {
    "assertion": len(ASSERTIONS),
    "gap": len(GAPS) + 1,  # other words within it
    "broken": 2,  # by a comma or a bracket
    "covered": 2,  # by a longer name
    "place": len(PLACES),
    "size": 3,  # one word, two, or more
    "rest": len(RESTS) + 1,  # the words of its noun phrase that it leaves out
}
KINDS = int(np.prod(list(FACTORS.values())))
PER_ASSERTION = KINDS // len(ASSERTIONS)
FACTOR_OF_KIND = dict(
    zip(FACTORS, map(np.copy, np.unravel_index(np.arange(KINDS), tuple(FACTORS.values()))), strict=True)
)


@dataclass(frozen=True)
class Spotted:
    """Where concepts stand, from a first word of the notes to a last."""

    concepts: np.ndarray
    first: np.ndarray
    last: np.ndarray
    sizes: np.ndarray  # how many words are the concept's own
    assertions: np.ndarray

    @classmethod
    def join(cls, parts: list[Spotted]) -> Spotted:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    def take(self, rows: np.ndarray) -> Spotted:
        return Spotted(**{name: values[rows] for name, values in vars(self).items()})

    def kinds(self, notes: Notes, longest: np.ndarray) -> np.ndarray:
        """`longest` holds, for each word, the size of the longest name that it is part of."""
        first, last = self.first, self.last
        rest = first - notes.run_bounds(first)[0] + notes.run_bounds(last)[1] - last
        values = {
            "assertion": self.assertions,
            "gap": np.searchsorted(GAPS, last - first + 1 - self.sizes, "right"),
            "broken": notes.clauses[first] != notes.clauses[last],
            "covered": np.minimum(longest[first], longest[last]) > self.sizes,
            "place": notes.places[first],
            "size": np.minimum(self.sizes, 3) - 1,
            "rest": np.searchsorted(RESTS, rest, "right"),
        }
        return np.ravel_multi_index([values[name] for name in FACTORS], tuple(FACTORS.values())).astype(np.int16)
