"""One reading of a note, which concepts, ledger and evidence all share: its sections, sentences, words and assertions.

Offsets inside are into `letters.text`. `judge` takes and gives offsets into the note itself.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from icdlab.text.assertions import AFFIRMED, PRECEDENCE, Assertion, Judgement, Scope
from icdlab.text.fields import FieldReader
from icdlab.text.language import Language, language
from icdlab.text.layout import SentenceEnds
from icdlab.text.letters import Letters
from icdlab.text.scopes import Sentence
from icdlab.text.sections import Section, SectionFinder
from icdlab.text.words import Cue, CueFinder, Words

ASSERTION_OF_SECTION: dict[str, Assertion] = {"family": "family", "negated": "negated", "hypothetical": "hypothetical"}
TABLE_ROWS = 40  # how far above a row its table's header may be


class Rules:
    """A language's file, compiled."""

    def __init__(self, own: Language) -> None:
        self.language, self.sentence_ends, self.sections = own, SentenceEnds(own), SectionFinder(own)
        self.cues, self.fields = CueFinder(own), FieldReader(own)


@cache
def rules(name: str) -> Rules:
    return Rules(language(name))


@dataclass(frozen=True, slots=True)
class ReadSentence:
    words: Words
    cues: list[Cue]
    scopes: list[Scope]  # the one that wins comes first
    section: Section

    def assertions(self) -> list[Assertion]:
        """For each word."""
        own: list[Assertion] = [self._of_section(self.section.kind)] * len(self.words.texts)
        for scope in reversed(self.scopes):
            if scope.assertion != "affirmed":
                own[scope.words.start : scope.words.stop] = [self._with_section(scope.assertion)] * len(scope.words)
        return own

    def judge(self, first: int, last: int) -> Judgement:
        """Of the words `first` to `last`. A cue within them, as in "migraine without aura", is part of the phrase."""
        for scope in self.scopes:
            is_own = first < scope.cue.stop <= last or first <= scope.cue.start < last
            holds = first in scope.words or (last in scope.words and scope.cue.start > last)
            if (
                holds
                and not is_own
                and scope.assertion != "affirmed"
                and self._with_section(scope.assertion) == scope.assertion
            ):
                return Judgement(scope.assertion, (self.words.starts[scope.cue[0]], self.words.ends[scope.cue[-1]]))
        assertion = self._of_section(self.section.kind)
        return AFFIRMED if assertion == "affirmed" else Judgement(assertion, self.section.header)

    def _of_section(self, kind: str) -> Assertion:
        return ASSERTION_OF_SECTION.get(kind, "affirmed")

    def _with_section(self, assertion: Assertion) -> Assertion:
        return min(assertion, self._of_section(self.section.kind), key=PRECEDENCE.index)


class Reading:
    """Sentences are read when they are first asked for."""

    def __init__(self, note: str, language_code: str) -> None:
        self.letters, self.rules = Letters(note), rules(language_code)
        self._read: dict[int, ReadSentence] = {}

    @cached_property
    def sections(self) -> list[Section]:
        return self.rules.sections.find(self.letters)

    @cached_property
    def ends(self) -> list[int]:
        """Of the sentences."""
        return sorted({*self.rules.sentence_ends.find(self.letters.text), *self._section_starts[1:]})

    @cached_property
    def _section_starts(self) -> list[int]:
        return [section.start for section in self.sections]

    def sentences(self) -> Iterator[ReadSentence]:
        return map(self.sentence, range(len(self.ends)))

    def sentence(self, number: int) -> ReadSentence:
        if number not in self._read:
            self._read[number] = self._read_sentence(number)
        return self._read[number]

    def judge(self, start: int, end: int) -> Judgement:
        """What the note asserts of `note[start:end]`."""
        assertion, trigger = self.judge_letters(*self.letters.from_note(start, end))
        return Judgement(assertion, trigger and self.letters.to_note(*trigger))

    def assertion_within(self, start: int, end: int) -> Assertion:
        """Of a stretch of the note that may hold its own cue, such as "denies fever": what most of its words have."""
        start, end = self.letters.from_note(start, end)
        own, votes, of_cues = self.rules.language, Counter[Assertion](), Counter[Assertion]()
        for number in range(bisect_right(self.ends, start), min(len(self.ends), bisect_left(self.ends, end) + 1)):
            sentence = self.sentence(number)
            words, assertions = sentence.words, sentence.assertions()
            cues = {place: scope.assertion for scope in sentence.scopes for place in scope.cue}
            for place in range(bisect_right(words.ends, start), bisect_left(words.starts, end)):
                word = words.texts[place]
                if place in cues:
                    of_cues[cues[place]] += 1
                elif word.isalnum() and word not in own.function_words and word not in own.patient_nouns:
                    votes[assertions[place]] += 1
        counted = votes or of_cues
        return max(PRECEDENCE, key=counted.__getitem__) if counted else "affirmed"

    def judge_letters(self, start: int, end: int) -> Judgement:
        sentence = self.sentence(min(bisect_right(self.ends, start), len(self.ends) - 1))
        return sentence.judge(bisect_right(sentence.words.ends, start), bisect_left(sentence.words.starts, end) - 1)

    def _words(self, number: int) -> Words:
        return Words.of(self.letters.folded, self.ends[number - 1] if number else 0, self.ends[number])

    def _read_sentence(self, number: int) -> ReadSentence:
        words, own = self._words(number), self.rules.language
        scopes = self.rules.fields.read(words.texts, self._column_for_no(number, words))
        answers = {place for scope in scopes for place in scope.cue}
        cues = [
            cue for cue in self.rules.cues.find(words.texts) if cue.first not in answers and self._is_cue(words, cue)
        ]
        scopes += Sentence(words.texts, cues, own).scopes() if cues else ()
        section = self.sections[bisect_right(self._section_starts, self.ends[number - 1] if number else 0) - 1]
        if section.kind in ASSERTION_OF_SECTION and _is_exception(words.texts, cues, section.kind, own):
            section = Section(section.start, "")
        return ReadSentence(words, cues, _by_precedence(scopes), section)

    def _is_cue(self, words: Words, cue: Cue) -> bool:
        written = self.letters.text[words.starts[cue.first] : words.ends[cue.after - 1]]
        return written.lower() not in self.rules.language.not_cues

    def _column_for_no(self, number: int, words: Words) -> int | None:
        if "|" not in words.texts and "\t" not in words.texts:
            return None
        for above in range(number - 1, max(-1, number - TABLE_ROWS), -1):
            row = self.letters.folded[self.ends[above - 1] if above else 0 : self.ends[above]]
            if "|" not in row and "\t" not in row:
                break
            if "no" in row and (column := self.rules.fields.column_for_no(self._words(above).texts)) is not None:
                return column
        return None


def read_phrase(phrase: str, language_code: str) -> ReadSentence:
    """A name or a title, as one sentence by itself."""
    own, words = rules(language_code), Words.of(Letters(phrase).folded)
    cues = list(own.cues.find(words.texts))
    scopes = list(Sentence(words.texts, cues, own.language).scopes()) if cues else []
    return ReadSentence(words, cues, _by_precedence(scopes), Section(0, ""))


def _by_precedence(scopes: list[Scope]) -> list[Scope]:
    return sorted(scopes, key=lambda scope: PRECEDENCE.index(scope.assertion))


def _is_exception(words: list[str], cues: list[Cue], section: str, own: Language) -> bool:
    """A sentence that plainly speaks of the patient, in a section that otherwise does not."""
    roles = {cue.role for cue in cues}
    if section == "negated":
        return bool(cues) and cues[0].role == "clause" and cues[0].first <= 1
    is_of_patient = any(word in own.patient_nouns for word in words[:2]) and own.verbs_of_informants.isdisjoint(
        words[:4]
    )
    return section == "family" and is_of_patient and roles.isdisjoint(("family", "relative", "family_after"))
