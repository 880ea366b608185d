"""What a note asserts of a phrase: affirmed, negated, hypothetical or a relative's."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple, cast

import yaml

from icdlab.concepts.layout import Sections, has_break
from icdlab.concepts.matching import Matcher, blank, fold

Assertion = Literal["affirmed", "negated", "hypothetical", "family"]
RuleSet = Literal["negex", "en", "es"]
ASSERTIONS: tuple[Assertion, ...] = ("affirmed", "negated", "hypothetical", "family")
FORWARD = {"negated": "negated", "both": "negated", "hypothetical": "hypothetical", "family": "family"}
BACKWARD = {"negated_after": "negated", "family_after": "family"}
ANSWER_MARK = re.compile(r"[:=?-][^\S\n]*[NnDdAa]")
YES = "sí"  # without its accent it would be "if"
FIELD = re.compile(r"(?<!\bfor)(?<!\bof)(?<!following)(?<!includes)(?<!including):(?!\d)")


class Reading(NamedTuple):
    assertion: Assertion = "affirmed"
    trigger: tuple[int, int] | None = None


AFFIRMED = Reading()


@dataclass(frozen=True)
class Rules:
    matcher: Matcher
    roles: list[str]
    words_before: int  # how many words may stand between a cue and the phrase, at most
    words_after: int
    answer: re.Pattern[str] | None  # a form's "field: no"
    sections: re.Pattern[str] | None
    relatives: frozenset[str]


@cache
def rules(name: RuleSet) -> Rules:
    content = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)[name]
    answers, sections = content.pop("answers", None), content.pop("sections", None)
    roles = {cue: role for role, cues in content.items() for cue in cues}
    if name == "negex":
        return Rules(Matcher(roles), list(roles.values()), 5, 5, None, None, frozenset())
    answer = rf"(?:[ /]+[^\W\d]+){{0,3}}?[^\S\n]*(?:[:=?]|[^\S\n]-)[^\S\n]*({'|'.join(answers)})[^\S\n]*(?:[.,;\n]|\Z)"
    headers = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in sections.items())
    relatives = frozenset(cue for cue in content["family"] if not re.fullmatch(headers, cue))
    return Rules(Matcher(roles), list(roles.values()), 24, 4, re.compile(answer), re.compile(headers), relatives)


class Context:
    """One note's cues, found once, against which any phrase in it can be read."""

    def __init__(self, text: str, rule_set: RuleSet) -> None:
        self.text, self.folded, self.rules = text, fold(text), rules(rule_set)
        self.blanked = blank(self.folded)
        self._cues: list[tuple[int, int, str]] = []
        covered = 0
        for start, end, index in self.rules.matcher.find(self.folded, self.blanked):
            if end > covered and text[start:end].lower() != YES:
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
        answers = [match.start() for match in ANSWER_MARK.finditer(self.text)] if self.rules.answer else []
        return [start for start, _, role in self._cues if role != "stop"] + answers

    def section(self, position: int) -> str:
        return self._sections.kind_at(position) if self._sections else ""

    def read(self, start: int, end: int) -> Reading:
        """Negation outranks the rest: "no family history of gout" gives nobody gout."""
        if self.rules.answer and (answer := self.rules.answer.match(self.folded, end)):
            return Reading("negated", answer.span(1))
        readings = [*self._before(start), *self._after(end)] if self._has_cue_near(start, end) else []
        section = self.section(start)
        if section in ASSERTIONS and self._sections:
            readings.append(Reading(section, self._sections.header_at(start)))
        return next((r for r in readings if r.assertion == "negated"), readings[0]) if readings else AFFIRMED

    def _has_cue_near(self, start: int, end: int) -> bool:
        """A quick test that most phrases fail: are the cues on either side few enough words away?"""
        following, count = bisect_left(self._starts, start), len(self._starts)
        if following and self._few_words(self._cues[following - 1][1], start, self.rules.words_before):
            return True
        return following < count and self._few_words(end, self._starts[following], self.rules.words_after)

    def _few_words(self, start: int, end: int, words: int) -> bool:
        return end - start <= 40 * (words + 1) and len(self.text[start:end].split(None, words)) <= words

    def _before(self, start: int) -> Iterator[Reading]:
        for index in range(bisect_left(self._starts, start) - 1, -1, -1):
            cue_start, cue_end, role = self._cues[index]
            if cue_end > start:
                if self.folded[cue_start:start].split() == ["no"]:  # "no change in vision" does negate the change
                    yield Reading("negated", (cue_start, cue_start + 2))
                continue
            if role == "stop" or not self._reaches(cue_end, start, self.rules.words_before):
                return
            if role in FORWARD and not self._is_answer(cue_start, cue_end):
                yield Reading(cast(Assertion, FORWARD[role]), (cue_start, cue_end))

    def _after(self, end: int) -> Iterator[Reading]:
        for index in range(bisect_left(self._starts, end), len(self._cues)):
            cue_start, cue_end, role = self._cues[index]
            if role in ("stop", "both") or not self._reaches(end, cue_start, self.rules.words_after):
                return
            if role in BACKWARD:
                yield Reading(cast(Assertion, BACKWARD[role]), (cue_start, cue_end))

    def _reaches(self, start: int, end: int, words: int) -> bool:
        if not self._few_words(start, end, words):
            return False
        if self.rules.sections and FIELD.search(self.folded, start + 1, end):
            return False  # a new field has begun
        return not has_break(self.text, start, end)

    def _is_answer(self, start: int, end: int) -> bool:
        """The "no" of "Fever: no" belongs to its field and to nothing after it."""
        after_field = self.text[max(0, start - 4) : start].rstrip().endswith((":", "=", "?"))
        return after_field and self.text[end : end + 4].lstrip(" \t")[:1] in ",\r\n"
