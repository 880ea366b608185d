"""Finding a vocabulary's phrases: in any order and inflection, with gaps, within one sentence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icdlab.models.base import ranges
from icdlab.models.ledger.notes import PLACES, Notes
from icdlab.text.assertions import ASSERTIONS

MAX_WORDS = 6
MAX_GAP = 8  # other content words within a mention of a name
GAPS = (1, 2, 4)  # where the classes of gap begin
# A mention's kind is its value on each of these, as one number.
FACTORS = {
    "assertion": len(ASSERTIONS),
    "gap": len(GAPS) + 1,
    "broken": 2,
    "covered": 2,
    "place": len(PLACES),
    "size": 3,
}
KINDS = int(np.prod(list(FACTORS.values())))
PER_ASSERTION = KINDS // len(ASSERTIONS)


@dataclass(frozen=True)
class Phrase:
    name: str
    stems: tuple[str, ...]
    # A name of a diagnosis may have gaps, and covers shorter phrases. A mined phrase is taken as it stands.
    is_name: bool


@dataclass(frozen=True)
class Mentions:
    concepts: np.ndarray
    first: np.ndarray  # words of the notes
    last: np.ndarray
    kinds: np.ndarray


def kinds_of(notes: Notes, first: np.ndarray, last: np.ndarray, sizes: np.ndarray, longest: np.ndarray) -> np.ndarray:
    """`longest` holds, for each word, the size of the longest name that it is part of."""
    factors = (
        np.where(notes.assertions[first] > 0, notes.assertions[first], notes.assertions[last]),
        np.searchsorted(GAPS, last - first + 1 - sizes, "right"),
        notes.clauses[first] != notes.clauses[last],
        np.minimum(longest[first], longest[last]) > sizes,
        notes.places[first],
        np.minimum(sizes, 3) - 1,
    )
    return np.ravel_multi_index(factors, tuple(FACTORS.values())).astype(np.int16)


def factor(kinds: np.ndarray, name: str) -> np.ndarray:
    return np.unravel_index(kinds, tuple(FACTORS.values()))[list(FACTORS).index(name)]


class PhraseFinder:
    """Looks up each nearby pair of words among the phrases' two rarest stems, then checks for the others."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        uses = Counter(stem for phrase in phrases for stem in phrase.stems)
        self.numbers = {stem: number for number, stem in enumerate(sorted(uses, key=lambda s: (uses[s], s)))}
        self.unknown = len(self.numbers)
        self.members = np.full((len(phrases), MAX_WORDS), self.unknown, np.int64)
        for row, phrase in zip(self.members, phrases, strict=True):
            row[: len(phrase.stems)] = sorted(self.numbers[stem] for stem in phrase.stems)
        self.sizes = (self.members < self.unknown).sum(axis=1)
        self.is_name = np.array([phrase.is_name for phrase in phrases], bool)
        self.single = np.full(self.unknown + 1, -1)
        self.single[self.members[self.sizes == 1, 0]] = np.flatnonzero(self.sizes == 1)
        self.adjacent, self.spaced = (self._index(chosen & (self.sizes > 1)) for chosen in (True, self.is_name))

    def find(self, notes: Notes) -> tuple[Mentions, np.ndarray]:
        """The mentions, and for each word the size of the longest name that holds it closely."""
        words = np.array([self.numbers.get(stem, self.unknown) for stem in notes.stems], np.int64)[notes.words]
        alone = np.flatnonzero(self.single[words] >= 0)
        pairs = np.concatenate([self._pairs(words, notes.sentences, d) for d in range(1, MAX_GAP + 2)], axis=1)
        several = self._complete(words, notes.sentences, *pairs)
        concepts, first, last = np.concatenate([[self.single[words[alone]], alone, alone], several], axis=1)
        sizes, longest = self.sizes[concepts], np.zeros(len(words), np.int64)
        close = self.is_name[concepts] & (last - first <= sizes)
        widths = (last - first + 1)[close]
        np.maximum.at(longest, ranges(first[close], widths), np.repeat(sizes[close], widths))
        return Mentions(concepts, first, last, kinds_of(notes, first, last, sizes, longest)), longest

    def _index(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sorted keys of pairs, their phrases, and which stems begin a pair."""
        keys = self.members[chosen, 0] * (self.unknown + 1) + self.members[chosen, 1]
        order = np.argsort(keys, kind="stable")
        return (
            keys[order],
            np.flatnonzero(chosen)[order],
            np.isin(np.arange(self.unknown + 1), self.members[chosen, 0]),
        )

    def _pairs(self, words: np.ndarray, sentences: np.ndarray, distance: int) -> np.ndarray:
        """Rows of phrase, the place of its rarest stem, and that of its next."""
        keys, phrases, begins = self.adjacent if distance == 1 else self.spaced
        left, right = words[:-distance], words[distance:]
        rarer, commoner = np.minimum(left, right), np.maximum(left, right)
        places = np.flatnonzero(
            begins[rarer] & (commoner < self.unknown) & (sentences[:-distance] == sentences[distance:])
        )
        wanted = rarer[places] * (self.unknown + 1) + commoner[places]
        starts = np.searchsorted(keys, wanted)
        counts = np.searchsorted(keys, wanted, "right") - starts
        places = np.repeat(places, counts)
        flipped = distance * (left[places] > right[places])
        return np.array([phrases[ranges(starts, counts)], places + flipped, places + distance - flipped])

    def _complete(
        self, words: np.ndarray, sentences: np.ndarray, concepts: np.ndarray, anchors: np.ndarray, seconds: np.ndarray
    ) -> np.ndarray:
        """Rows of phrase, first word and last word. Each occurrence of the rarest stem keeps its tightest match."""
        first, last, whole = (np.minimum(anchors, seconds), np.maximum(anchors, seconds), np.ones(len(concepts), bool))
        steps = np.array(sorted(range(-MAX_GAP - 2, MAX_GAP + 3), key=abs))
        for member in range(2, MAX_WORDS):
            rows = np.flatnonzero(whole & (self.sizes[concepts] > member))
            around = ((first[rows] + last[rows])[:, None] // 2 + steps).clip(0, max(0, len(words) - 1))
            there = (words[around] == self.members[concepts[rows], member, None]) & (
                sentences[around] == sentences[first[rows], None]
            )
            nearest = around[np.arange(len(rows)), there.argmax(axis=1)]
            whole[rows] = there.any(axis=1)
            first[rows], last[rows] = np.minimum(first[rows], nearest), np.maximum(last[rows], nearest)
        kept = np.flatnonzero(whole & (last - first + 1 - self.sizes[concepts] <= MAX_GAP))
        kept = kept[np.argsort((last - first)[kept], kind="stable")]
        kept = kept[np.unique(concepts[kept] * len(words) + anchors[kept], return_index=True)[1]]
        return np.array([concepts[kept], first[kept], last[kept]])
