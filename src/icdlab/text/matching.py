"""Whole-word search for many terms at once, through case, accents and line wraps."""

import re
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick

from icdlab.text.letters import Letters, blank


class Matcher:
    def __init__(self, terms: Iterable[str]) -> None:
        self.terms = list(terms)
        # The automaton finds a term's first word. A pattern checks the rest, if there is any.
        by_word: dict[str, list[tuple[int, int, re.Pattern[str] | None]]] = {}
        for index, term in enumerate(Letters(term).folded for term in self.terms):
            word = blank(term).split()[0]
            rest = None if word == term else _pattern(term)
            by_word.setdefault(word, []).append((index, term.index(word), rest))
        self._candidates = list(by_word.values())
        self._automaton = AhoCorasick([f" {word} " for word in by_word], store_patterns=False)

    def find(self, letters: Letters) -> list[tuple[int, int, int]]:
        """(start, end, term's index) of every match, overlapping ones too, longest first at a start."""
        folded = letters.folded
        hits = self._automaton.find_matches_as_indexes(letters.blanked, overlapping=True)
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
    gap = r"(?:[^\S\n]{0,200}+\n[^\S\n]{0,200}+|[^\S\n]{1,200}+)"  # may hold a line wrap, but no blank line
    return re.compile(gap.join(map(re.escape, term.split())) + (r"(?![^\W_])" if term[-1].isalnum() else ""))
