"""The words that concepts are made of.

A number or a letter that tells kinds apart is bound to the word before it: "type 2" is `type` and `type#2`. A word that
a name itself denies or doubts carries that mark: "migraine without aura" is `migrain` and `negated:aura`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import Stemmer

from icdlab.text.assertions import Assertion
from icdlab.text.language import Language, language
from icdlab.text.letters import Letters
from icdlab.text.reading import read_phrase
from icdlab.text.words import Words

Stems = tuple[str, ...]  # a phrase's identity: its distinct stems, sorted
BOUND, MARKED = "#", ":"
SMALL_NUMBER = re.compile(r"\d{1,2}[a-c]?")
ROMAN = re.compile(r"(x{0,2})(ix|iv|v?i{0,3})([abc]?)")
UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
NUMBER_WORDS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
LIKE_A_KIND = re.compile(rf"[a-z]|{SMALL_NUMBER.pattern}|{ROMAN.pattern}|{'|'.join(NUMBER_WORDS)}")


@cache
def _stemmer(language_code: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language(language_code).stemmer, 0)


@lru_cache(maxsize=500_000)
def stem(word: str, language_code: str) -> str:
    """Of a folded word. Empty for what can be no part of a concept by itself: function words, numbers and marks."""
    if not word.isalnum() or word.isdigit() or word in language(language_code).function_words:
        return ""
    return str(_stemmer(language_code).stemWord(word))


def content_words(words: Sequence[str], language_code: str) -> Iterator[tuple[int, str]]:
    """The place and the stem of each word of a sentence that can be part of a concept."""
    own, last_place, last_stem = language(language_code), -9, ""
    for place, word in enumerate(words):
        is_next = place == last_place + 1 or (place == last_place + 2 and words[place - 1] == "-")
        if is_next and len(word) <= 5 and (kind := _kind(word, words[last_place], words[place + 1 : place + 2], own)):
            yield place, f"{last_stem}{BOUND}{kind}"
        elif own_stem := stem(word, language_code):
            last_place, last_stem = place, own_stem
            yield place, own_stem


def _kind(word: str, noun: str, following: Sequence[str], own: Language) -> str:
    """Any word takes a small number. Only the nouns that have kinds take a letter or a Roman numeral."""
    if noun not in own.qualified:
        return word if word.isdigit() and len(word) <= 2 else ""
    if word[0] in "ivx" and (roman := ROMAN.fullmatch(word)):
        return f"{10 * len(roman[1]) + UNITS.index(roman[2])}{roman[3]}"
    is_conjunction = word in own.conjunctions + own.closing_conjunctions and any(map(str.isalpha, following))
    is_letter = len(word) == 1 and word.isalpha() and not is_conjunction
    return word if is_letter or SMALL_NUMBER.fullmatch(word) else NUMBER_WORDS.get(word, "")


def marked(own_stem: str, assertion: Assertion) -> str:
    return own_stem if assertion == "affirmed" else f"{assertion}{MARKED}{own_stem}"


def plain_stems(phrase: str, language_code: str) -> Stems:
    """Without regard to any cue in it."""
    words = Words.of(Letters(phrase).folded).texts
    return tuple(sorted({own for _, own in content_words(words, language_code)}))


def stems_of(name: str, language_code: str) -> Stems:
    """A name that is all denial, such as "no fever" or "HIV negative", stands for the condition itself."""
    sentence = read_phrase(name, language_code)
    words = list(content_words(sentence.words.texts, language_code))
    if not sentence.scopes:
        return tuple(sorted({own for _, own in words}))
    assertions, cues = sentence.assertions(), {place for scope in sentence.scopes for place in scope.cue}
    said = [(own, assertions[place]) for place, own in words if place not in cues]
    if all(assertion in ("negated", "uncertain") for _, assertion in said):
        return tuple(sorted({own for own, _ in said}))
    return tuple(sorted({marked(own, assertions[place]) for place, own in words}))


def what_a_relative_has(name: str, language_code: str) -> str:
    """The "gout" of "family history of gout"."""
    sentence = read_phrase(name, language_code)
    theirs = [place for place, assertion in enumerate(sentence.assertions()) if assertion == "family"]
    words = sentence.words.texts[theirs[0] : theirs[-1] + 1] if theirs else []
    first = next((place for place, word in enumerate(words) if stem(word, language_code)), None)
    return name if first is None else " ".join(words[first:])
