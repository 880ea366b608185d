"""Where the sentences of a note end, in text that is hard-wrapped and full of lists and fields."""

import re
from collections.abc import Iterator

from icdlab.text.language import Language

CANDIDATE = re.compile(r"[.!?;\n•·]")
ITEM = re.compile(
    r"[^\S\n]*+(?:\n|\Z|[-*+#•·|>□☐☑☒]|[\[(] ?[-+xX✓]? ?[\])]|\(?\d{1,2}[.)](?!\d)|[^\W\d_][\w /&-]{1,40}[:\t])"
)
FIRST_WORD = re.compile(r"[^\S\n]*+(\S{1,40})")
RUN_ON = re.compile(r"[A-ZÀ-Þ][^\W\d_]")  # a sentence that begins with no space before it
NUMBERED = re.compile(r"(?<=\s)\d{1,2}[.)](?= ?[A-ZÀ-Þ])")  # an item within a line
ANSWER_AHEAD = re.compile(r"[^\S\n]{0,20}(?:[\[(☐☑☒|]|[^\W\d_]{1,8}(?:/[^\W\d_]{1,3})?[^\S\n]{0,5}(?:[.,;|\n]|\Z))")
LAST_WORD = 14  # characters before a break in which to look for an abbreviation or a continuing word
NARROWEST_MARGIN, WIDEST_MARGIN = 55, 135  # a line of such a length may have been broken by a margin
LONGEST_SENTENCE = 2000  # characters; beyond that it is cut, so that no work grows faster than the note


class SentenceEnds:
    def __init__(self, language: Language) -> None:
        abbreviations, continuing = (
            "|".join(map(re.escape, words)) for words in (language.abbreviations, language.continuing_words)
        )
        self._abbreviation = re.compile(rf"(?:\b(?:{abbreviations})|\b[a-z]\.[a-z])\Z", re.I)
        self._unfinished = re.compile(rf"(?:[,:/&]|\b(?:{continuing}))\Z", re.I)
        self._answered = re.compile(rf"[:=?] ?(?:{'|'.join(language.answers)})\Z", re.I)
        self._carries_on = frozenset(language.conjunctions + language.closing_conjunctions)

    def find(self, text: str) -> list[int]:
        """The position after each sentence or list item. The last is the end of the text."""
        ends = sorted({*self._marked(text), *(match.start() for match in NUMBERED.finditer(text)), len(text)})
        starts = [0, *ends]
        return [cut for start, end in zip(starts, ends, strict=False) for cut in _cuts(text, start, end)]

    def _marked(self, text: str) -> Iterator[int]:
        for match in CANDIDATE.finditer(text):
            mark, place = match[0], match.start()
            if mark == "\n":
                is_end = self._ends_line(text, place)
            elif mark == ".":
                is_end = self._ends_with_stop(text, place)
            elif mark == "?":  # "?pneumonia" is a doubt, and "Fever? No" a field
                is_end = text[place - 1 : place].strip() != "" and not ANSWER_AHEAD.match(text, place + 1)
            else:
                is_end = True
            if is_end:
                yield place + 1

    def _ends_with_stop(self, text: str, place: int) -> bool:
        following = text[place + 1 : place + 2]
        if following.isalnum() and not RUN_ON.match(text, place + 1):
            return False
        if following == "," or self._abbreviation.search(text, max(0, place - LAST_WORD), place):
            return False
        is_initial = text[place - 1 : place].isalpha() and not text[max(0, place - 2) : place - 1].isalnum()
        word = FIRST_WORD.match(text, place + 1)
        return not (is_initial and word and word[1][0].islower())  # "E. coli", but not "hepatitis C. Gout"

    def _ends_line(self, text: str, place: int) -> bool:
        """Tell a line that ends from one that wraps."""
        word = FIRST_WORD.match(text, place + 1)
        line = text[max(0, place - 2 * WIDEST_MARGIN) : place].rpartition("\n")[2].rstrip()
        if not word or not line or ITEM.match(text, place + 1) or self._answered.search(line[-LAST_WORD:]):
            return True
        if self._unfinished.search(line[-LAST_WORD:]) or word[1].lower() in self._carries_on:
            return False
        could_be_margin = len(line) + len(word[1]) >= NARROWEST_MARGIN and len(line) <= WIDEST_MARGIN
        if word[1][0].islower():  # after a short line that also began so, it is an item of a list
            return not could_be_margin and line.lstrip()[0].islower() and text[place - 1] != " "
        return not could_be_margin or word[1][1:2].islower()


def _cuts(text: str, start: int, end: int) -> Iterator[int]:
    while end - start > LONGEST_SENTENCE:
        start = text.rfind(" ", start + LONGEST_SENTENCE // 2, start + LONGEST_SENTENCE) + 1 or start + LONGEST_SENTENCE
        yield start
    yield end
