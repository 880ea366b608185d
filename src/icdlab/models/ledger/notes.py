"""Read notes as flat arrays, with an element for each word that can be part of a concept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from icdlab.models.base import ranges
from icdlab.parallel import spread
from icdlab.text.assertions import ASSERTIONS
from icdlab.text.reading import Reading, ReadSentence
from icdlab.text.stems import content_words

NOTES_AT_ONCE = 256
PLACES = ("", "opening", "history", "diagnosis", "medication")  # the sections that ledger tells apart
LONGEST_RUN = 12  # content words


class Word(NamedTuple):
    """One row of `Notes`. The first three say whether the word begins such a part."""

    begins_sentence: bool
    begins_clause: bool
    begins_run: bool
    stem: int
    assertion: int
    place: int
    is_cue: bool
    start: int
    length: int


COLUMN_TYPES = Word(*(bool,) * 3, np.int32, np.uint8, np.uint8, bool, np.int32, np.uint16)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Notes:
    """A run is a noun phrase, roughly: words with one assertion, and nothing but "of" or "in the" between them."""

    stems: list[str]
    bounds: np.ndarray  # where each note's words start, and the last one's end
    words: np.ndarray  # into `stems`
    sentences: np.ndarray  # each of these three counts up across all notes
    clauses: np.ndarray  # between commas, colons and brackets
    runs: np.ndarray
    assertions: np.ndarray  # into ASSERTIONS
    places: np.ndarray  # into PLACES
    is_cue: np.ndarray  # such as "denies", which can be part of a name and is never evidence by itself
    starts: np.ndarray  # in characters
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def take(self, notes: np.ndarray) -> Notes:
        counts, kept = np.diff(self.bounds)[notes], self.words_of(notes)
        columns = {name: value[kept] for name, value in vars(self).items() if name not in ("stems", "bounds")}
        columns |= {
            name: np.cumsum(np.diff(columns[name], prepend=-1) != 0) for name in ("sentences", "clauses", "runs")
        }
        return replace(self, bounds=np.cumsum([0, *counts]), **columns)

    def words_of(self, notes: np.ndarray) -> np.ndarray:
        return ranges(self.bounds[notes], np.diff(self.bounds)[notes])

    def within(self, note: int, start: int, end: int) -> range:
        """The words that overlap these characters of a note."""
        first, own = int(self.bounds[note]), slice(self.bounds[note], self.bounds[note + 1])
        before = np.searchsorted(self.starts[own] + self.lengths[own], start, "right")
        return range(first + int(before), first + int(np.searchsorted(self.starts[own], end)))

    def note_of(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, words, "right") - 1

    def span(self, first: int, last: int) -> tuple[int, int]:
        return int(self.starts[first]), int(self.starts[last]) + int(self.lengths[last])

    def run_bounds(self, words: np.ndarray | list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last word of each word's run."""
        runs = self.runs[words]
        return np.searchsorted(self.runs, runs), np.searchsorted(self.runs, runs, "right") - 1

    @classmethod
    def read(cls, texts: Iterable[str], language: str, cores: int = 1) -> Notes:
        return cls._of_batches(spread(partial(_read_notes, language), batched(texts, NOTES_AT_ONCE), cores))

    @classmethod
    def of_reading(cls, reading: Reading, language: str) -> Notes:
        return cls._of_batches([_as_batch([reading], language)])

    @classmethod
    def _of_batches(cls, batches: Iterable[_Batch]) -> Notes:
        numbers: dict[str, int] = {}
        parts, counts = [_as_columns([])], [0]
        for batch in batches:
            renumbered = np.array([numbers.setdefault(stem, len(numbers)) for stem in batch.stems], np.int32)
            parts.append(batch.columns | {"stem": renumbered[batch.columns["stem"]]})
            counts += batch.counts

        def column(name: str) -> np.ndarray:
            return np.concatenate([part.pop(name) for part in parts])

        return cls(
            stems=list(numbers),
            bounds=np.cumsum(counts),
            words=column("stem"),
            sentences=np.cumsum(column("begins_sentence"), dtype=np.int32),
            clauses=np.cumsum(column("begins_clause"), dtype=np.int32),
            runs=np.cumsum(column("begins_run"), dtype=np.int32),
            assertions=column("assertion"),
            places=column("place"),
            is_cue=column("is_cue"),
            starts=column("start"),
            lengths=column("length"),
        )


class _Batch(NamedTuple):
    stems: list[str]
    counts: list[int]  # of each note's words
    columns: dict[str, np.ndarray]


def _read_notes(language: str, texts: list[str]) -> _Batch:
    return _as_batch((Reading(text, language) for text in texts), language)


def _as_batch(readings: Iterable[Reading], language: str) -> _Batch:
    numbers: dict[str, int] = {}
    notes = [_read_note(reading, language, numbers) for reading in readings]
    return _Batch(list(numbers), list(map(len, notes)), _as_columns([word for words in notes for word in words]))


def _as_columns(words: list[Word]) -> dict[str, np.ndarray]:
    columns = list(zip(*words, strict=True)) or [()] * len(Word._fields)
    return {name: np.array(own, kind) for name, own, kind in zip(Word._fields, columns, COLUMN_TYPES, strict=True)}  # type: ignore[call-overload]


def _read_note(reading: Reading, language: str, numbers: dict[str, int]) -> list[Word]:
    words, is_opening = list[Word](), True
    for sentence in reading.sentences():
        kind = "opening" if is_opening else sentence.section.kind
        words += _read_sentence(reading, sentence, language, PLACES.index(kind if kind in PLACES else ""), numbers)
        is_opening = is_opening and not sentence.words.texts
    return words


def _read_sentence(
    reading: Reading, sentence: ReadSentence, language: str, place: int, numbers: dict[str, int]
) -> Iterator[Word]:
    own, words, assertions = reading.rules.language, sentence.words, sentence.assertions()
    cues = {at for cue in sentence.cues if cue.role != "pseudo" for at in range(cue.first, cue.after)}
    cues |= {at for scope in sentence.scopes for at in scope.cue}
    findings = own.cues.get("hypothetical_word", ())  # a vaccine or a screening is itself something to code
    previous, run_length = -1, 0
    for at, stem in content_words(words.texts, language):
        between = words.texts[previous + 1 : at]
        is_linked = not between or all(word in own.linking_words or word == "-" for word in between)
        goes_on = (
            run_length and is_linked and assertions[at] == assertions[previous] and cues.isdisjoint((at, previous))
        )
        run_length = run_length % LONGEST_RUN + 1 if goes_on else 1
        start, end = reading.letters.to_note(words.starts[at], words.ends[at])
        yield Word(
            begins_sentence=previous < 0,
            begins_clause=previous < 0 or not (is_linked or {",", ":", "(", ")"}.isdisjoint(between)),
            begins_run=run_length == 1,
            stem=numbers.setdefault(stem, len(numbers)),
            assertion=ASSERTIONS.index(assertions[at]),
            place=place,
            is_cue=at in cues and words.texts[at] not in findings,
            start=start,
            length=min(end - start, 2**16 - 1),
        )
        previous = at
