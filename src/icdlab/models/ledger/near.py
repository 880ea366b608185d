"""Near matches: phrases of a note that resemble a code's name without being in the vocabulary.

Names are the official English ones and those that coders marked. A word of the note stands for itself,
for official words that are spelt almost like it, and for those that the marked phrases show it to
translate. That reaches codes which no training note has, in Spanish too.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from icdlab.data.corpus import indicator
from icdlab.files.records import Record
from icdlab.models.base import ranges
from icdlab.models.ledger.notes import Notes

SPELLING = [(re.compile(a), b) for a, b in [
    ("ph", "f"), ("y", "i"), ("ch|qu|k", "c"), ("h", ""), ("[ao]e", "e"), ("^es(?=[ctpf])", "s"), ("mm", "nm"),
    ("[tc]ion", "cion"), ("z", "c"), ("m(?=f)", "n"), (r"(.)\1", r"\1"), ("[aeio]+$", ""),
]]  # fmt: skip
MAX_PHRASE, MAX_CODES, MAX_PER_PHRASE, MAX_NAMES = 5, 100, 6, 3000
MIN_LIKENESS, MIN_COVERAGE = 0.6, 0.4
# Of equally good matches, a name with more and rarer words wins, and so does a phrase with a word that coders mark.
MERIT_PER_MASS, MERIT_PER_KEYNESS = 0.004, 0.15
LEAST_IMPORTANCE = 0.15  # of a word that coders never mark, so that leaving it unmatched still costs something
LONE_MERIT, RIVAL_MARGIN = 0.4, 0.03  # what a match without a rival is measured against; how near a rival comes
UNSEEN = ""  # stands for any other stem
FEATURES = (
    "match",
    "name_covered",
    "phrase_covered",
    "official",
    "margin",
    "rivals",
    "mass",
    "words",
    "keyness",
    "least_key",
    "edge",
    "known",
)


@lru_cache(maxsize=100_000)
def _grams(stem: str) -> tuple[str, ...]:
    for pattern, replacement in SPELLING:
        stem = pattern.sub(replacement, stem)
    marked = f"<<{stem}"
    return tuple({marked[start : start + 3] for start in range(len(stem))})


@dataclass(frozen=True)
class NearLinks:
    """For one note, a row per code."""

    first: np.ndarray
    last: np.ndarray
    codes: np.ndarray
    features: np.ndarray


class CodeName(NamedTuple):
    code: int
    official: int  # 1, or 0 for a name that coders marked
    stems: str  # with spaces between them


class NearRecord(Record):
    names: list[CodeName]
    translations: dict[str, dict[str, float]]  # how surely a stem of the notes stands for each official one
    keyness: dict[str, float]  # the share of a stem's notes in which coders marked it


class NearMatcher:
    def __init__(self, record: NearRecord) -> None:
        self.record = record
        self.codes = np.array([name.code for name in record.names], int)
        self.official = np.array([name.official for name in record.names], int)
        stems = [name.stems.split() for name in record.names]
        self.units = sorted(set().union(*stems))
        self.numbers = {unit: number for number, unit in enumerate(self.units)}
        holds = indicator(stems, self.units).astype(np.float32)
        self.rarity = np.log(1 + len(stems) / holds.sum(axis=0)).astype(np.float32)
        self.mass = holds @ self.rarity
        self.names = holds.T.tocsr()
        self.grams = sorted({gram for unit in self.units for gram in _grams(unit)})
        self.spellings = self._spell(self.units).T.tocsr()

    def meanings(self, stems: Sequence[str]) -> csr_array:
        """Stems x units: how surely each stands for each."""
        alike = (self._spell(stems) @ self.spellings).tocoo()
        long_enough = np.array([len(stem) > 3 for stem in stems], bool)
        kept = (alike.data >= MIN_LIKENESS) & long_enough[alike.row]
        cells = dict(
            zip(
                zip(alike.row[kept].tolist(), alike.col[kept].tolist(), strict=True),
                alike.data[kept] ** 1.5,
                strict=True,
            )
        )
        for row, stem in enumerate(stems):
            for unit, strength in {**self.record.translations.get(stem, {}), stem: 1.0}.items():
                if (column := self.numbers.get(unit)) is not None:
                    cells[row, column] = max(strength, cells.get((row, column), 0))
        places = np.array(list(cells), int).reshape(-1, 2).T
        return csr_array((np.array(list(cells.values()), np.float32), tuple(places)), (len(stems), len(self.units)))

    def find(self, notes: Notes, longest: np.ndarray) -> list[NearLinks]:
        used, words = np.unique(notes.words, return_inverse=True)
        stems = [notes.stems[word] for word in used]
        meanings = self.meanings(stems)
        keyness = np.array([self.record.keyness.get(stem, self.record.keyness[UNSEEN]) for stem in stems])
        return [
            self._find_in(
                int(start),
                meanings[words[start:end]],
                keyness[words[start:end]],
                notes.sentences[start:end],
                longest[start:end],
            )
            for start, end in zip(notes.bounds, notes.bounds[1:], strict=False)
        ]

    def _spell(self, stems: Sequence[str]) -> csr_array:
        lengths = np.array([max(1, len(_grams(stem))) for stem in stems], np.float32)
        return csr_array(indicator([_grams(stem) for stem in stems], self.grams) / np.sqrt(lengths)[:, None])

    def _find_in(
        self, offset: int, meanings: csr_array, keyness: np.ndarray, sentences: np.ndarray, longest: np.ndarray
    ) -> NearLinks:
        first, last = _windows(sentences)
        if not len(first):
            return NearLinks(first, last, first, np.empty((0, len(FEATURES)), np.float32))
        inside = csr_array(
            (
                np.ones((last - first + 1).sum(), np.float32),
                ranges(first, last - first + 1),
                np.cumsum([0, *(last - first + 1)]),
            ),
            (len(first), len(sentences)),
        )
        anywhere = (meanings.max(axis=0).toarray() * self.rarity) @ self.names / self.mass
        names = np.argsort(-anywhere, kind="stable")[: min(MAX_NAMES, int((anywhere >= MIN_COVERAGE).sum()))]
        holds = self.names[:, names]
        of_name = ((inside @ meanings).minimum(1) * self.rarity) @ holds / self.mass[names]
        of_name = of_name.tocoo()
        phrase, name, name_covered = (
            part[of_name.data >= MIN_COVERAGE] for part in (of_name.row, of_name.col, of_name.data)
        )
        matched, importance = (meanings @ holds).minimum(1).toarray(), LEAST_IMPORTANCE + keyness
        around = np.minimum(first[phrase, None] + np.arange(MAX_PHRASE), last[phrase, None])
        shares = importance[around] * (first[phrase, None] + np.arange(MAX_PHRASE) <= last[phrase, None])
        phrase_covered = (matched[around, name[:, None]] * shares).sum(axis=1) / shares.sum(axis=1)
        match = 2 * name_covered * phrase_covered / (name_covered + phrase_covered)
        name = names[name]
        merit = match + MERIT_PER_MASS * self.mass[name] + MERIT_PER_KEYNESS * keyness[around].max(axis=1)
        best = _best_rows(merit, self.codes[name], phrase)
        phrase, name, merit, around = phrase[best], name[best], merit[best], around[best]
        first, last = first[phrase], last[phrase]
        overlap = (first[:, None] <= last) & (first <= last[:, None]) & ~np.eye(len(best), dtype=bool)
        bordering = np.concatenate([[0], keyness, [0]])
        columns = {
            "match": match[best],
            "name_covered": name_covered[best],
            "phrase_covered": phrase_covered[best],
            "official": self.official[name],
            "margin": merit - (overlap * merit).max(axis=1, initial=LONE_MERIT),
            "rivals": np.log1p((overlap & (merit > merit[:, None] - RIVAL_MARGIN)).sum(axis=1)),
            "mass": self.mass[name] / 10,
            "words": (last - first) / 2,
            "keyness": keyness[around].max(axis=1),
            "least_key": keyness[around].min(axis=1),
            "edge": np.maximum(bordering[first], bordering[last + 2]),
            "known": np.minimum(longest[around].min(axis=1) / (last - first + 1), 2),
        }
        features = np.stack([columns[feature] for feature in FEATURES], axis=1).astype(np.float32)
        return NearLinks(first + offset, last + offset, self.codes[name], features)


def _windows(sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first = np.tile(np.arange(len(sentences)), MAX_PHRASE)
    last = first + np.repeat(np.arange(MAX_PHRASE), len(sentences))
    whole = (last < len(sentences)) & (sentences[first] == sentences[np.minimum(last, len(sentences) - 1)])
    return first[whole], last[whole]


def _best_rows(merit: np.ndarray, codes: np.ndarray, phrases: np.ndarray) -> np.ndarray:
    """Each code's best row; of those, a few per phrase and the best overall."""
    order = np.argsort(-merit, kind="stable")
    taken: Counter[int] = Counter()
    rows: list[int] = []
    for row in order[np.sort(np.unique(codes[order], return_index=True)[1])]:
        taken[phrases[row]] += 1
        if taken[phrases[row]] <= MAX_PER_PHRASE and len(rows) < MAX_CODES:
            rows.append(row)
    return np.array(rows, int)


def learn_near(
    official: Sequence[tuple[int, tuple[str, ...]]],
    marked: Iterable[tuple[int, tuple[str, ...]]],
    in_spans: Mapping[str, int],
    in_notes: Mapping[str, int],
) -> NearRecord:
    """From (code, stems) of official and of marked names, and how many notes hold each stem in a span and at all."""
    marked = sorted(set(marked))
    units_of: dict[int, set[str]] = {}
    for code, stems in official:
        units_of.setdefault(code, set()).update(stems)
    pairs = [(stems, sorted(units_of[code])) for code, stems in marked if code in units_of]
    rare = [stem for stem, count in in_notes.items() if count <= 1]
    unseen = (sum(in_spans.get(stem, 0) for stem in rare) + 1) / (len(rare) + 4)
    keyness = {
        stem: round((in_spans.get(stem, 0) + unseen) / (count + 1), 3) for stem, count in sorted(in_notes.items())
    }
    names = [CodeName(code, flag, " ".join(stems)) for flag, own in ((1, official), (0, marked)) for code, stems in own]
    return NearRecord(names=names, translations=_translations(pairs), keyness=keyness | {UNSEEN: unseen})


def _translations(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> dict[str, dict[str, float]]:
    """IBM model 1: each marked word translates one of the words of its code's official names."""
    chance: dict[tuple[str, str], float] = {}
    for _ in range(6):
        counts: dict[tuple[str, str], float] = {}
        totals: dict[str, float] = {}
        for stems, units in pairs:
            for stem in stems:
                weights = [chance.get((stem, unit), 1.0) for unit in units]
                whole = sum(weights)
                for unit, weight in zip(units, weights, strict=True):
                    counts[stem, unit] = counts.get((stem, unit), 0.0) + weight / whole
                    totals[unit] = totals.get(unit, 0.0) + weight / whole
        chance = {(stem, unit): count / (totals[unit] + 0.5) for (stem, unit), count in counts.items()}
    uses = Counter(stem for stems, _ in pairs for stem in stems)
    translations: dict[str, dict[str, float]] = {}
    for (stem, unit), count in counts.items():
        strength = min(1.0, 1.5 * (chance[stem, unit] * count / (uses[stem] + 0.5)) ** 0.35)
        if strength >= 0.6:
            translations.setdefault(stem, {})[unit] = round(strength, 3)
    return translations
