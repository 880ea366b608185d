"""Finding a vocabulary's phrases: in any order and inflection, and for names with gaps, within one sentence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from icdlab.models.base import ranges
from icdlab.models.ledger.mentions import Spotted
from icdlab.models.ledger.notes import Notes
from icdlab.text.assertions import ASSERTIONS
from icdlab.text.stems import MARKED, Stems, marked

MAX_WORDS = 7
MAX_GAP = 5  # other content words within a mention of a name


@dataclass(frozen=True)
class Phrase:
    name: str
    stems: Stems
    # A name of a diagnosis may have gaps, and covers shorter phrases. A mined phrase is taken as it stands.
    is_name: bool


class PhraseFinder:
    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self.count, self.is_name = len(phrases), np.array([phrase.is_name for phrase in phrases], bool)
        usable = {place: phrase for place, phrase in enumerate(phrases) if 0 < len(phrase.stems) <= MAX_WORDS}
        with_marks = {place: phrase for place, phrase in usable.items() if MARKED in "".join(phrase.stems)}
        self._plain = _Index({place: phrase for place, phrase in usable.items() if place not in with_marks})
        self._marked = _Index(with_marks)

    def find(self, notes: Notes) -> tuple[Spotted, np.ndarray]:
        """The mentions, and for each word the size of the longest name that holds it closely."""
        found = Spotted.join([self._find_plain(notes), self._find_marked(notes)])
        is_name, first, last = self.is_name[found.concepts], found.first, found.last
        is_whole = np.where(is_name, self._may_span(notes, found), notes.runs[first] == notes.runs[last])
        found = found.take(is_whole & ~(notes.is_cue[first] & notes.is_cue[last]))
        close = found.take(self.is_name[found.concepts] & (found.last - found.first <= found.sizes))
        longest, widths = np.zeros(len(notes.words), np.int64), close.last - close.first + 1
        np.maximum.at(longest, ranges(close.first, widths), np.repeat(close.sizes, widths))
        return found, longest

    def _find_plain(self, notes: Notes) -> Spotted:
        """All the words of such a mention, and those between them, have one assertion."""
        words = self._plain.numbered(notes.stems)[notes.words]
        changes = (np.diff(notes.sentences, prepend=0) != 0) | (np.diff(notes.assertions, prepend=0) != 0)
        concepts, first, last, sizes = self._plain.find(words, np.cumsum(changes))
        return Spotted(concepts=concepts, first=first, last=last, sizes=sizes, assertions=notes.assertions[first])

    def _find_marked(self, notes: Notes) -> Spotted:
        """Such a name says what is asserted of each of its words, so its mentions are affirmed."""
        count = len(notes.stems)
        used, places = np.unique(notes.assertions.astype(np.int64) * count + notes.words, return_inverse=True)
        stems = [marked(notes.stems[key % count], ASSERTIONS[key // count]) for key in used.tolist()]
        concepts, first, last, sizes = self._marked.find(self._marked.numbered(stems)[places], notes.sentences)
        found = Spotted(
            concepts=concepts, first=first, last=last, sizes=sizes, assertions=np.zeros(len(first), np.uint8)
        )
        return found.take(last - first <= sizes)

    def _may_span(self, notes: Notes, found: Spotted) -> np.ndarray:
        """A name passes a comma only to take all of the next clause, as in "sprain, left ankle"."""
        first, last = found.first, found.last
        ends_clause = np.diff(notes.clauses, append=-1)[last] != 0
        return np.asarray((notes.clauses[first] == notes.clauses[last]) | (ends_clause & (last - first <= found.sizes)))


class _Pairs(NamedTuple):
    """Phrases by the pair of their two rarest stems."""

    keys: np.ndarray  # sorted
    rows: np.ndarray
    begins: np.ndarray  # for each stem, whether it is the rarest of any


class _Index:
    """Looks up each nearby pair of words among the phrases' two rarest stems, then checks for the others."""

    def __init__(self, phrases: dict[int, Phrase]) -> None:
        uses = Counter(stem for phrase in phrases.values() for stem in phrase.stems)
        self.numbers = {stem: number for number, stem in enumerate(sorted(uses, key=lambda s: (uses[s], s)))}
        self.unknown, self.concepts = len(self.numbers), np.array(list(phrases), np.int64)
        self.members = np.full((len(phrases), MAX_WORDS), self.unknown, np.int64)  # rarest first
        for row, phrase in zip(self.members, phrases.values(), strict=True):
            row[: len(phrase.stems)] = sorted(self.numbers[stem] for stem in phrase.stems)
        self.sizes = (self.members < self.unknown).sum(axis=1)
        is_name = np.array([phrase.is_name for phrase in phrases.values()], bool)
        self.single, self.adjacent = self._by_pair(self.sizes == 1), self._by_pair(self.sizes > 1)
        self.spaced = self._by_pair(is_name & (self.sizes > 1))

    def numbered(self, stems: Sequence[str]) -> np.ndarray:
        return np.array([self.numbers.get(stem, self.unknown) for stem in stems], np.int64)

    def find(self, words: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each mention's concept, first word, last word and size. A mention stays within one of `parts`."""
        places = np.flatnonzero(self.single.begins[words])
        rows, alone = self._look_up(self.single, words[places] * (self.unknown + 1) + self.unknown, places)
        pairs = [self._pairs(words, parts, distance) for distance in range(1, MAX_GAP + 2)]
        several = self._complete(words, parts, *np.concatenate(pairs, axis=1))
        rows, first, last = np.concatenate([[rows, alone, alone], several], axis=1)
        return self.concepts[rows], first, last, self.sizes[rows]

    def _by_pair(self, chosen: np.ndarray) -> _Pairs:
        keys = self.members[chosen, 0] * (self.unknown + 1) + self.members[chosen, 1]
        order = np.argsort(keys, kind="stable")
        begins = np.isin(np.arange(self.unknown + 1), self.members[chosen, 0])
        return _Pairs(keys=keys[order], rows=np.flatnonzero(chosen)[order], begins=begins)

    def _look_up(self, index: _Pairs, keys: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts = np.searchsorted(index.keys, keys)
        counts = np.searchsorted(index.keys, keys, "right") - starts
        return index.rows[ranges(starts, counts)], np.repeat(places, counts)

    def _pairs(self, words: np.ndarray, parts: np.ndarray, distance: int) -> np.ndarray:
        """Rows of phrase, the place of its rarest stem, and that of its next."""
        index = self.adjacent if distance == 1 else self.spaced
        left, right = words[:-distance], words[distance:]
        rarer, commoner = np.minimum(left, right), np.maximum(left, right)
        places = np.flatnonzero(
            index.begins[rarer] & (commoner < self.unknown) & (parts[:-distance] == parts[distance:])
        )
        rows, places = self._look_up(index, rarer[places] * (self.unknown + 1) + commoner[places], places)
        flipped = distance * (left[places] > right[places])
        return np.array([rows, places + flipped, places + distance - flipped])

    def _complete(
        self, words: np.ndarray, parts: np.ndarray, rows: np.ndarray, anchors: np.ndarray, seconds: np.ndarray
    ) -> np.ndarray:
        """Rows of phrase, first word and last word. Each occurrence of the rarest stem keeps its tightest match."""
        first, last, whole = np.minimum(anchors, seconds), np.maximum(anchors, seconds), np.ones(len(rows), bool)
        steps = np.array(sorted(range(-MAX_GAP - 3, MAX_GAP + 4), key=abs))
        for member in range(2, MAX_WORDS):
            open_ = np.flatnonzero(whole & (self.sizes[rows] > member))
            around = ((first[open_] + last[open_])[:, None] // 2 + steps).clip(0, max(0, len(words) - 1))
            there = (words[around] == self.members[rows[open_], member, None]) & (
                parts[around] == parts[first[open_], None]
            )
            nearest = around[np.arange(len(open_)), there.argmax(axis=1)]
            whole[open_] = there.any(axis=1)
            first[open_], last[open_] = np.minimum(first[open_], nearest), np.maximum(last[open_], nearest)
        kept = np.flatnonzero(whole & (last - first + 1 - self.sizes[rows] <= MAX_GAP))
        kept = kept[np.argsort((last - first)[kept], kind="stable")]
        kept = kept[np.unique(rows[kept] * len(words) + anchors[kept], return_index=True)[1]]
        return np.array([rows[kept], first[kept], last[kept]])
