"""What a note asserts of a phrase: affirmed, negated, hypothetical or a relative's."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple, cast

from icdlab.text.language import Language, language
from icdlab.text.layout import Sections, Sentences
from icdlab.text.matching import Matcher, blank, fold

Assertion = Literal["affirmed", "negated", "hypothetical", "family"]
ASSERTIONS: tuple[Assertion, ...] = ("affirmed", "negated", "hypothetical", "family")
FORWARD = {"negated": "negated", "both": "negated", "hypothetical": "hypothetical", "family": "family"}
BACKWARD = {"negated_after": "negated", "family_after": "family"}


class Judgement(NamedTuple):
    assertion: Assertion = "affirmed"
    trigger: tuple[int, int] | None = None  # the cue that decided it


AFFIRMED = Judgement()


class Rules:
    """A language's cues and patterns, compiled."""

    def __init__(self, language: Language) -> None:
        roles = {cue: role for role, cues in language.cues.items() for cue in cues}
        self.matcher, self.roles = Matcher(roles), list(roles.values())
        self.words_before, self.words_after = language.words_before, language.words_after
        self.not_cues, self.sentences = language.not_cues, Sentences(language)
        self.answer = self.answer_mark = self.sections = self.field = None
        self.relatives = frozenset[str]()  # "Mother:" opens no section
        if language.answers:
            field_name, separator = r"(?:[ /]+[^\W\d]+){0,3}?", r"[^\S\n]*(?:[:=?]|[^\S\n]-)[^\S\n]*"
            self.answer = re.compile(rf"{field_name}{separator}({'|'.join(language.answers)})[^\S\n]*(?:[.,;\n]|\Z)")
            initials = "".join({answer[0] for answer in language.answers})
            self.answer_mark = re.compile(rf"[:=?-][^\S\n]*[{initials}]", re.I)
        if language.sections:
            self.sections = re.compile("|".join(f"(?P<{kind}>{header})" for kind, header in language.sections.items()))
            self.field = re.compile("".join(rf"(?<!\b{word})" for word in language.list_openers) + r":(?!\d)")
            self.relatives = frozenset(cue for cue in language.cues["family"] if not self.sections.fullmatch(cue))


@cache
def rules(name: str) -> Rules:
    return Rules(language(name))


class Context:
    """One note's cues, found once, against which any phrase in it can be read."""

    def __init__(self, text: str, rule_set: str) -> None:
        self.text, self.folded, self.rules = text, fold(text), rules(rule_set)
        self.blanked = blank(self.folded)
        self._cues: list[tuple[int, int, str]] = []
        covered = 0
        for start, end, index in self.rules.matcher.find(self.folded, self.blanked):
            if end > covered and text[start:end].lower() not in self.rules.not_cues:
                if start < covered and self._cues[-1][2] == "pseudo":
                    continue
                self._cues.append((start, end, self.rules.roles[index]))
                covered = end
        self._starts = [cue[0] for cue in self._cues]

    @cached_property
    def _sections(self) -> Sections | None:
        known = self.rules.sections
        return Sections(self.text, known, self.rules.relatives) if known else None

    def sections(self) -> tuple[list[int], list[str]]:
        """Where each section starts, and its kind."""
        return (self._sections.starts, self._sections.kinds) if self._sections else ([0], [""])

    def cue_starts(self) -> list[int]:
        """Of whatever may change an assertion in its sentence."""
        marks = self.rules.answer_mark
        answers = [match.start() for match in marks.finditer(self.text)] if marks else []
        return [start for start, _, role in self._cues if role != "stop"] + answers

    def section(self, position: int) -> str:
        return self._sections.kind_at(position) if self._sections else ""

    def read(self, start: int, end: int) -> Judgement:
        """Negation outranks the rest: "no family history of gout" gives nobody gout."""
        if self.rules.answer and (answer := self.rules.answer.match(self.folded, end)):
            return Judgement("negated", answer.span(1))
        judgements = [*self._before(start), *self._after(end)] if self._has_cue_near(start, end) else []
        section = self.section(start)
        if section in ASSERTIONS and self._sections:
            judgements.append(Judgement(section, self._sections.header_at(start)))
        return next(
            (found for found in judgements if found.assertion == "negated"), judgements[0] if judgements else AFFIRMED
        )

    def _has_cue_near(self, start: int, end: int) -> bool:
        """A quick test that most phrases fail: are the cues on either side few enough words away?"""
        following, count = bisect_left(self._starts, start), len(self._starts)
        if following and self._few_words(self._cues[following - 1][1], start, self.rules.words_before):
            return True
        return following < count and self._few_words(end, self._starts[following], self.rules.words_after)

    def _few_words(self, start: int, end: int, words: int) -> bool:
        return end - start <= 40 * (words + 1) and len(self.text[start:end].split(None, words)) <= words

    def _before(self, start: int) -> Iterator[Judgement]:
        for index in range(bisect_left(self._starts, start) - 1, -1, -1):
            cue_start, cue_end, role = self._cues[index]
            if cue_end > start:
                if self.folded[cue_start:start].split() == ["no"]:  # "no change in vision" does negate the change
                    yield Judgement("negated", (cue_start, cue_start + 2))
                continue
            if role == "stop" or not self._reaches(cue_end, start, self.rules.words_before):
                return
            if role in FORWARD and not self._is_answer(cue_start, cue_end):
                yield Judgement(cast(Assertion, FORWARD[role]), (cue_start, cue_end))

    def _after(self, end: int) -> Iterator[Judgement]:
        for index in range(bisect_left(self._starts, end), len(self._cues)):
            cue_start, cue_end, role = self._cues[index]
            if role in ("stop", "both") or not self._reaches(end, cue_start, self.rules.words_after):
                return
            if role in BACKWARD:
                yield Judgement(cast(Assertion, BACKWARD[role]), (cue_start, cue_end))

    def _reaches(self, start: int, end: int, words: int) -> bool:
        if not self._few_words(start, end, words):
            return False
        if self.rules.field and self.rules.field.search(self.folded, start + 1, end):
            return False  # a new field has begun
        return not self.rules.sentences.has_break(self.text, start, end)

    def _is_answer(self, start: int, end: int) -> bool:
        """The "no" of "Fever: no" belongs to its field and to nothing after it."""
        after_field = self.text[max(0, start - 4) : start].rstrip().endswith((":", "=", "?"))
        return after_field and self.text[end : end + 4].lstrip(" \t")[:1] in ",\r\n"
