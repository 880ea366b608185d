"""A note's characters in one spelling, and the way back to offsets into the note as it was given."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from icdlab.text.markup import FILLER, plain

LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
LIGATURES |= {"œ": "oe", "æ": "ae", "Œ": "Oe", "Æ": "Ae"}
INVISIBLE = f"\u00ad\u200b\u200c\u200d\ufeff{FILLER}"
CHANGES_LENGTH = re.compile(f"[\u0300-\u036f{INVISIBLE}{''.join(LIGATURES)}]")
LOOKALIKES = dict.fromkeys("\r\v\f\x85\u2028\u2029", "\n") | dict.fromkeys("’‘´`ʼ", "'") | dict.fromkeys("‐‑‒–—−", "-")


class _Table(dict[int, str]):
    """A translation table that fills itself. Each character maps to one, so offsets hold."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, point: int) -> str:
        self[point] = self.rule(chr(point))
        return self[point]


def _usual_form(character: str) -> str:
    compatible = unicodedata.normalize("NFKC", character)
    return LOOKALIKES.get(character, compatible if len(compatible) == 1 else character)


_USUAL = _Table(_usual_form)
_FOLD = _Table(lambda c: "'" if c == "’" else unicodedata.normalize("NFD", c.lower())[0])
_BLANK = _Table(lambda c: c if c.isalnum() else " ")


def fold(text: str) -> str:
    """Lower case without accents, and exactly as long as `text`."""
    return text.lower() if text.isascii() else text.translate(_FOLD)


def blank(folded: str) -> str:
    """Only the letters and digits, in their places, with a space before and after."""
    return f" {folded.translate(_BLANK)} "


class Letters:
    """Without markup or invisible characters, with accents composed, ligatures spelled out and one line end."""

    def __init__(self, note: str) -> None:
        text = plain(note).replace("\r\n", " \n")
        self._origins: list[int] | None = None  # of each character, and of the end; None if they have not moved
        if not text.isascii() and CHANGES_LENGTH.search(text):
            text, self._origins = _respelled(text)
        self.text = text.translate(_USUAL)
        self.folded = fold(self.text)

    @cached_property
    def blanked(self) -> str:
        return blank(self.folded)

    def to_note(self, start: int, end: int) -> tuple[int, int]:
        if self._origins is None:
            return start, end
        return self._origins[start], max(self._origins[end], self._origins[end - 1] + 1)

    def from_note(self, start: int, end: int) -> tuple[int, int]:
        if self._origins is None:
            return start, end
        return bisect_left(self._origins, start), bisect_left(self._origins, end)


def _respelled(text: str) -> tuple[str, list[int]]:
    letters: list[str] = []
    origins: list[int] = []
    for place, character in enumerate(text):
        if "\u0300" <= character <= "\u036f":
            letters[-1:] = [unicodedata.normalize("NFC", letter + character)[0] for letter in letters[-1:]]
        elif character not in INVISIBLE:
            spelled = LIGATURES.get(character, character)
            letters += spelled
            origins += [place] * len(spelled)
    return "".join(letters), [*origins, len(text)]
