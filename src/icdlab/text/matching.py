"""Whole-word search for many terms at once, through case, accents and line wraps."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from ahocorasick_rs import AhoCorasick


class _Table(dict[int, str]):
    """A translation table that fills itself. Each character maps to one, so offsets hold."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, point: int) -> str:
        self[point] = self.rule(chr(point))
        return self[point]


_FOLD = _Table(lambda c: "'" if c == "’" else unicodedata.normalize("NFD", c.lower())[0])
_BLANK = _Table(lambda c: c if c.isalnum() else " ")


def fold(text: str) -> str:
    """Lower case without accents, and exactly as long as `text`."""
    return text.translate(_FOLD)


def blank(folded: str) -> str:
    """Only the letters and digits, in their places, with a space before and after."""
    return f" {folded.translate(_BLANK)} "


class Matcher:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = list(terms)
        # The automaton finds a term's first word. A pattern checks the rest, if there is any.
        by_word: dict[str, list[tuple[int, int, re.Pattern[str] | None]]] = {}
        for index, term in enumerate(map(fold, self.terms)):
            word = blank(term).split()[0]
            rest = None if word == term else _pattern(term)
            by_word.setdefault(word, []).append((index, term.index(word), rest))
        self._candidates = list(by_word.values())
        self._automaton = AhoCorasick([f" {word} " for word in by_word], store_patterns=False)

    def find(self, folded: str, blanked: str) -> list[tuple[int, int, int]]:
        """(start, end, term's index) of every match, overlapping ones too, longest first at a start."""
        hits = self._automaton.find_matches_as_indexes(blanked, overlapping=True)
        matches = []
        for word, start, end in hits:
            for index, lead, rest in self._candidates[word]:
                if rest is None:
                    matches.append((start, end - 2, index))
                elif start >= lead and (match := rest.match(folded, start - lead)):
                    matches.append((start - lead, match.end(), index))
        matches.sort(key=lambda match: (match[0], -match[1]))
        return matches


def _pattern(term: str) -> re.Pattern[str]:
    gap = r"(?:[^\S\n]*\n[^\S\n]*|[^\S\n]+)"  # may hold a line wrap, but no blank line
    return re.compile(gap.join(map(re.escape, term.split())) + (r"(?![^\W_])" if term[-1].isalnum() else ""))
