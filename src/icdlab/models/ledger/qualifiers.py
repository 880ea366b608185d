"""What tells codes of one disease apart: a side, a type, a stage. Text that says "type 1" is no evidence of type 2."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from icdlab.text.language import language
from icdlab.text.stems import BOUND, plain_stems, stem

Qualifiers = frozenset[str]  # each as `type#2` or `side#left`, in English
SIDES = ("left", "right", "bilateral")
ENGLISH = "en"


@cache
def _english(language_code: str) -> dict[str, str]:
    """The stems of the sides and of the nouns that have kinds."""
    own = language(language_code)
    words = {word: word for word in (*own.qualified, *SIDES)} | own.in_english
    return {stem(word, language_code): english for word, english in words.items()}


def qualifier_of(own_stem: str, language_code: str) -> str:
    """Empty for most stems."""
    noun, _, kind = own_stem.partition(BOUND)
    english = _english(language_code).get(noun, "")
    if english in SIDES:
        return "" if kind else f"side{BOUND}{english}"
    return f"{english}{BOUND}{kind}" if english and kind else ""


def is_only_qualifier(own_stem: str, language_code: str) -> bool:
    return own_stem.partition(BOUND)[0] in _english(language_code) and not own_stem.startswith(
        ("hepat", "influenz", "gripe")
    )


def qualifiers_of_title(title: str, language_code: str) -> list[str]:
    """An official title is in English, and a user's own in the notes' language."""
    if " through " in title:  # a range of stages
        return []
    found = {qualifier_of(own, code) for code in {ENGLISH, language_code} for own in plain_stems(title, code)}
    return sorted(found - {""})


class Contradictions:
    def __init__(self, of_codes: Mapping[int, Sequence[str]], codes: int) -> None:
        self._count = codes
        self._codes: dict[str, dict[str, list[int]]] = {}  # by noun and kind
        for code, qualifiers in of_codes.items():
            for noun, kind in (qualifier.split(BOUND) for qualifier in qualifiers):
                self._codes.setdefault(noun, {}).setdefault(kind, []).append(code)
        self._known: dict[Qualifiers, np.ndarray] = {}

    def matters(self, qualifier: str) -> bool:
        return qualifier.partition(BOUND)[0] in self._codes

    def against(self, said: Qualifiers) -> np.ndarray:
        """For each code, whether its title names another kind than this text does."""
        if said not in self._known:
            self._known[said] = np.zeros(self._count, bool)
            for noun in {qualifier.partition(BOUND)[0] for qualifier in said} & self._codes.keys():
                kinds = [qualifier.partition(BOUND)[2] for qualifier in said if qualifier.startswith(noun + BOUND)]
                by_kind = self._codes[noun]
                agreeing = {code for kind, codes in by_kind.items() if _agree(kinds, kind) for code in codes}
                self._known[said][[code for codes in by_kind.values() for code in codes if code not in agreeing]] = True
        return self._known[said]


def _agree(said: Iterable[str], titled: str) -> bool:
    """Stage 3a is a stage 3. What is bilateral is on each side, for the codes that have no third choice."""
    return any(
        kind in (titled, "bilateral") or titled in (kind.rstrip("abc"), *(kind + x for x in "abc")) for kind in said
    )
