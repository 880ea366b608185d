"""Which words a model of restricted notes may store when nothing says whose each note is.

Five notes may then be one patient's. So a word that no public classification has must be in far more notes than one
patient is likely to have, and in still more if it is written as a name is.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from icdlab.knowledge import icd9, icd10
from icdlab.knowledge.codes import cms_titles
from icdlab.text.language import language

LEAST_NOTES, LEAST_NOTES_IF_CAPITALISED = 25, 100
WORD = re.compile(r"[^\W_]+")
SHORTEST_PRIVATE_NUMBER = 3  # digits


class StorableWords:
    def __init__(self, texts: Iterable[str], titles: Iterable[str], language_code: str) -> None:
        notes, in_lower_case = Counter[str](), set[str]()
        for text in texts:
            words = set(WORD.findall(text))
            notes.update({word.lower() for word in words})
            in_lower_case |= {word for word in words if word.islower()}
        common = {
            word
            for word, count in notes.items()
            if count >= (LEAST_NOTES if word in in_lower_case else LEAST_NOTES_IF_CAPITALISED)
        }
        self._words = common | _words_of(titles) | _public_words(language_code)

    def __contains__(self, phrase: str) -> bool:
        words = WORD.findall(phrase.lower())
        return all(word in self._words or len(word) < SHORTEST_PRIVATE_NUMBER for word in words)


@cache
def _public_words(language_code: str) -> set[str]:
    own = language(language_code)
    listings = (icd10.BILLABLE, icd10.PROCEDURES, icd9.DIAGNOSES, icd9.SHORT_DIAGNOSES, icd9.PROCEDURES)
    titles = (title for listing in listings for title in cms_titles(listing).values())
    return _words_of([*titles, *own.function_words, *(cue for cues in own.cues.values() for cue in cues)])


def _words_of(phrases: Iterable[str]) -> set[str]:
    return set(WORD.findall(" ".join(set(" ".join(phrases).lower().split()))))
