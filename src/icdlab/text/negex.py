"""Plain NegEx (Chapman et al. 2001), as ShifaMind's appendix I uses it: a cue negates six words on one side of it.

The papers' presets must stay comparable with the papers, so nothing here follows the reading in `reading.py`.
"""

import re
from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from icdlab.settings import Settings, parse
from icdlab.text.assertions import AFFIRMED, Judgement
from icdlab.text.letters import Letters
from icdlab.text.matching import Matcher

CUES = Path(__file__).with_suffix(".yaml")
WORDS_BETWEEN = 5
CANDIDATE = re.compile(r"[.!?;](?=\s|$)|(?<=[a-z]{2})\.(?=[A-Z][a-z])|\n")
ITEM = re.compile(r"[^\S\n]*(?:\n|\Z|[-*#•·]|\d{1,2}[.)]\s|[A-Za-zÀ-ÿ][\w /&-]{1,40}:)")
CAPITAL = re.compile(r"[^\S\n]*[A-ZÀ-Þ]([a-zß-ÿ]?)")
ABBREVIATION = re.compile(r"\b(?:drs?|mrs?|ms|vs|st|approx|[cehs]|[a-z]\.[a-z])\Z", re.I)
UNFINISHED = re.compile(
    r"(?:[,:/]|\b(?:of|for|n?or|and|any|an?|the|to|with|without|not?|denie[sd]|ha[ds]|o))\s*\Z", re.I
)
LAST_WORD, WRAPPED_LINE = 12, range(55, 101)


class _Cues(Settings):
    # `both` negates what follows and shields what came before. `pseudo` cancels the shorter cues within it.
    cues: dict[Literal["negated", "negated_after", "pseudo", "both", "stop"], tuple[str, ...]]


@cache
def _cues() -> tuple[Matcher, list[str]]:
    content = yaml.load(CUES.read_bytes(), yaml.CSafeLoader)
    roles = {cue: role for role, cues in parse(_Cues, content, "negex.yaml").cues.items() for cue in cues}
    return Matcher(roles), list(roles.values())


class NegExReading:
    def __init__(self, note: str) -> None:
        self.letters, (matcher, roles) = Letters(note), _cues()
        self._text = self.letters.text
        self._cues: list[tuple[int, int, str]] = []
        covered = 0
        for start, end, index in matcher.find(self.letters):
            if end > covered and not (start < covered and self._cues[-1][2] == "pseudo"):
                self._cues.append((start, end, roles[index]))
                covered = end
        self._starts = [start for start, _, _ in self._cues]

    def judge_letters(self, start: int, end: int) -> Judgement:
        trigger = self._before(start) or self._after(end)
        return Judgement("negated", trigger) if trigger else AFFIRMED

    def _before(self, start: int) -> tuple[int, int] | None:
        for index in range(bisect_left(self._starts, start) - 1, -1, -1):
            cue_start, cue_end, role = self._cues[index]
            if cue_end > start:
                if self.letters.folded[cue_start:start].split() == ["no"]:  # "no change in vision" negates the change
                    return cue_start, cue_start + 2
            elif role == "stop" or not self._reaches(cue_end, start):
                break
            elif role in ("negated", "both") and not self._is_answer(cue_start, cue_end):
                return cue_start, cue_end
        return None

    def _after(self, end: int) -> tuple[int, int] | None:
        for index in range(bisect_left(self._starts, end), len(self._cues)):
            cue_start, cue_end, role = self._cues[index]
            if role in ("stop", "both") or not self._reaches(end, cue_start):
                break
            if role == "negated_after":
                return cue_start, cue_end
        return None

    def _reaches(self, start: int, end: int) -> bool:
        if (
            end - start > 40 * (WORDS_BETWEEN + 1)
            or len(self._text[start:end].split(None, WORDS_BETWEEN)) > WORDS_BETWEEN
        ):
            return False
        marks = (match for match in CANDIDATE.finditer(self._text, start, end + 2) if match.start() < end)
        return not any(self._ends_sentence(match[0], match.start()) for match in marks)

    def _ends_sentence(self, mark: str, place: int) -> bool:
        text, last_word = self._text, max(0, place - LAST_WORD)
        if mark != "\n":
            return mark != "." or not ABBREVIATION.search(text, last_word, place)
        if ITEM.match(text, place + 1):
            return True
        capital = CAPITAL.match(text, place + 1)
        if not capital or UNFINISHED.search(text, last_word, place):
            return False
        return bool(capital[1]) or place - text.rfind("\n", 0, place) not in WRAPPED_LINE

    def _is_answer(self, start: int, end: int) -> bool:
        """The "no" of "Fever: no" acts on nothing after it."""
        after_field = self._text[max(0, start - 4) : start].rstrip().endswith((":", "=", "?"))
        return after_field and self._text[end : end + 4].lstrip(" \t")[:1] in ",\n"
