"""Notes as flat arrays of stemmed content words, each with its sentence, section and assertion."""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import Stemmer

from icdlab.models.base import ranges
from icdlab.parallel import in_batches, spread
from icdlab.text.assertions import ASSERTIONS, Context
from icdlab.text.language import language as language_of
from icdlab.text.matching import fold

WORD = re.compile(r"\[\*\*.*?\*\*\]|(?:[^\W_]|[\u0300-\u036f])+|[,:()]")
CUE_REACH = 6  # content words, backwards
NOTES_AT_ONCE = 256
COLUMN_TYPES = dict(words="i", sentences="i", clauses="B", assertions="B", places="B", starts="i", lengths="H")
PLACES = ("", "opening", "history", "diagnosis", "medication")


@lru_cache(maxsize=500_000)
def stem(word: str, language: str) -> str:
    """Empty for what can be no part of a concept: function words, long numbers, punctuation and masks."""
    word, own = fold(unicodedata.normalize("NFC", word)), language_of(language)
    if not word[0].isalnum() or word in own.function_words or (word.isdigit() and len(word) > 1):
        return ""
    return str(Stemmer.Stemmer(own.stemmer, 0).stemWord(word))


def stems_of(phrase: str, language: str) -> tuple[str, ...]:
    """A phrase's identity: its distinct stems, in no particular order."""
    return tuple(sorted({stem(word, language) for word in WORD.findall(phrase)} - {""}))


@dataclass(frozen=True)
class Notes:
    stems: list[str]
    bounds: np.ndarray  # where each note's words start, and the last one's end
    words: np.ndarray  # into `stems`
    sentences: np.ndarray  # numbered across all notes
    clauses: np.ndarray  # changes at commas, colons and brackets
    assertions: np.ndarray  # into ASSERTIONS
    places: np.ndarray  # into PLACES
    starts: np.ndarray  # in characters
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def take(self, notes: np.ndarray) -> "Notes":
        counts = np.diff(self.bounds)[notes]
        kept = ranges(self.bounds[notes], counts)
        columns = {name: value[kept] for name, value in vars(self).items() if name not in ("stems", "bounds")}
        return replace(self, bounds=np.cumsum([0, *counts]), **columns)

    def note_of(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, words, "right") - 1

    def span(self, first: int, last: int) -> tuple[int, int]:
        return int(self.starts[first]), int(self.starts[last]) + int(self.lengths[last])

    @classmethod
    def read(cls, texts: Iterable[str], language: str, cores: int = 1) -> "Notes":
        numbers: dict[str, int] = {}
        columns, bounds, sentences = {name: array(code) for name, code in COLUMN_TYPES.items()}, [0], 0
        for stems, notes in spread(partial(_read_notes, language), in_batches(texts, NOTES_AT_ONCE), cores):
            renumbered = np.array([numbers.setdefault(word, len(numbers)) for word in stems], int)
            for own in notes:
                own |= {"words": renumbered[own["words"]], "sentences": own["sentences"] + sentences}
                sentences = int(own["sentences"].max(initial=sentences)) + 1
                bounds.append(bounds[-1] + len(own["words"]))
                for name, values in own.items():
                    columns[name].frombytes(values.astype(COLUMN_TYPES[name]).tobytes())
        return cls(list(numbers), np.array(bounds), **{name: np.asarray(values) for name, values in columns.items()})


def _read_notes(language: str, texts: list[str]) -> tuple[list[str], list[dict[str, np.ndarray]]]:
    """The stems of these notes, and each note's columns, with its words as places among those stems."""
    numbers: dict[str, int] = {}
    notes = [_read_note(text, language, numbers) for text in texts]
    return list(numbers), notes


def _read_note(text: str, language: str, numbers: dict[str, int]) -> dict[str, np.ndarray]:
    rows, clause = [], 0
    for match in WORD.finditer(text):
        if word := stem(match[0], language):
            rows.append((numbers.setdefault(word, len(numbers)), clause, *match.span()))
        elif match[0] in ",:()":
            clause += 1
    words, clauses, starts, ends = np.array(rows, int).reshape(-1, 4).T
    context = Context(text, language)
    ends_of_sentences = list(context.rules.sentences.breaks(text))
    sentences = np.searchsorted(ends_of_sentences, starts)
    section_starts, kinds = context.sections()
    section = np.searchsorted(section_starts, starts, "right") - 1
    places = np.array([PLACES.index(kind) if kind in PLACES else 0 for kind in kinds])[section]
    places[sentences == sentences.min(initial=len(text))] = PLACES.index("opening")
    # A word can be anything but affirmed only in such a section, after a cue in its sentence, or just before one.
    cues = np.array([-1, *sorted(context.cue_starts()), len(text) + 1])
    cue_sentences = np.r_[-1, np.searchsorted(ends_of_sentences, cues[1:-1]), -1]
    following = np.searchsorted(cues, starts)
    is_near = np.searchsorted(starts, cues[following]) - np.arange(len(starts)) <= CUE_REACH
    doubtful = (cue_sentences[following - 1] == sentences) | ((cue_sentences[following] == sentences) & is_near)
    assertions = np.zeros(len(words), int)
    for word_place in np.flatnonzero(doubtful | np.isin(kinds, ASSERTIONS)[section]).tolist():
        assertions[word_place] = ASSERTIONS.index(context.read(*rows[word_place][2:]).assertion)
    located = {"words": words, "sentences": sentences, "clauses": clauses % 256, "starts": starts}
    return located | {"assertions": assertions, "places": places, "lengths": (ends - starts).clip(0, 2**16 - 1)}
