"""Where sentences and sections end, in notes that are hard-wrapped and full of lists."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from icdlab.text.language import Language
from icdlab.text.matching import fold

CANDIDATE = re.compile(r"[.!?;](?=\s|$)|(?<=[a-z]{2})\.(?=[A-Z][a-z])|\n")
ITEM = re.compile(r"[^\S\n]*(?:\n|\Z|[-*#•·]|\d{1,2}[.)]\s|[A-Za-zÀ-ÿ][\w /&-]{1,40}:)")
CAPITAL = re.compile(r"[^\S\n]*[A-ZÀ-Þ]([a-zß-ÿ]?)")
HEADER = re.compile(r"^[^\S\n]*([^\W\d_][^\W\d]*(?:[ /&-]+[^\W\d]+){0,5})[^\S\n]*(:|\r?$)", re.M)
BLANK_LINE = re.compile(r"\S[^\S\n]*\n[^\S\n]*\n")
LAST_WORD = 12  # characters before a break in which to look for an abbreviation or a continuing word
WRAPPED_LINE = range(55, 101)  # lengths at which a line was probably broken by the margin


class Sentences:
    """Finds the ends of sentences and list items in one language."""

    def __init__(self, language: Language) -> None:
        abbreviations, continuing = (
            "|".join(map(re.escape, words)) for words in (language.abbreviations, language.continuing_words)
        )
        self._abbreviation = re.compile(rf"\b(?:{abbreviations}|[a-z]\.[a-z])\Z", re.I)
        self._unfinished = re.compile(rf"(?:[,:/]|\b(?:{continuing}))\s*\Z", re.I)

    def breaks(self, text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """The positions in `text[start:end]` at which a sentence or a list item ends."""
        end = len(text) if end is None else end
        for match in CANDIDATE.finditer(text, start, end + 2):
            place = match.start()
            if place >= end:
                return
            if match[0] == "\n":
                if self._ends_line(text, place):
                    yield place
            elif match[0] != "." or not self._abbreviation.search(text, max(0, place - LAST_WORD), place):
                yield place

    def has_break(self, text: str, start: int, end: int) -> bool:
        return next(self.breaks(text, start, end), None) is not None

    def _ends_line(self, text: str, place: int) -> bool:
        """Tell a line that ends from one that wraps."""
        if ITEM.match(text, place + 1):
            return True
        capital = CAPITAL.match(text, place + 1)
        if not capital or self._unfinished.search(text, max(0, place - LAST_WORD), place):
            return False
        return bool(capital[1]) or place - text.rfind("\n", 0, place) not in WRAPPED_LINE


class Sections:
    """A section runs from its header to the next one, or to a blank line after its content."""

    def __init__(self, text: str, known: re.Pattern[str], not_headers: frozenset[str]) -> None:
        self.starts, self.kinds, self._headers = [0], [""], [(0, 0)]
        headers = [
            (match, name)
            for match in HEADER.finditer(text)
            if (name := fold(match[1])) not in not_headers and (match[2] == ":" or known.fullmatch(name))
        ]
        limits = [match.start() for match, _ in headers[1:]] + [len(text)]
        for (match, name), limit in zip(headers, limits, strict=False):
            kind = known.fullmatch(name)
            blank = BLANK_LINE.search(text, match.end(), limit)
            self.starts += [match.end(), blank.end() if blank else limit]
            self.kinds += [str(kind.lastgroup) if kind else "", ""]
            self._headers += [match.span(1)] * 2

    def kind_at(self, position: int) -> str:
        """The name of the group of `known` that matched this section's header, or an empty string."""
        return self.kinds[bisect_right(self.starts, position) - 1]

    def header_at(self, position: int) -> tuple[int, int]:
        return self._headers[bisect_right(self.starts, position) - 1]
