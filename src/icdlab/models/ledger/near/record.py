"""What near matching has learned, as it is saved."""

from typing import NamedTuple

from icdlab.files.records import Record

UNSEEN = ""  # stands for any other stem
Translations = dict[str, dict[str, float]]  # how surely a stem of the notes stands for each word of the names


class CodeName(NamedTuple):
    code: int
    official: int  # 1, or 0 for a name that coders marked
    stems: str  # with spaces between them
    # Counts of training notes
    marked: int = 0  # in which coders marked this name for this code
    occurs: int = 0  # that have the name
    together: int = 0  # that have both the name and the code


class Limits(Record):
    """How many candidates there are. The defaults are format 1's, whose models have no judge to thin them out."""

    per_window: int = 6
    per_run: int = 10
    least_match: float = 0.5


class NearRecord(Record):
    names: list[CodeName]
    translations: Translations
    keyness: dict[str, float]  # the share of a stem's notes in which coders marked it
    english_stems: dict[str, str] = {}  # of the names' words that are kept whole
    necessity: dict[str, float] = {}  # how often a span says a word that its code's official name has
    marking: dict[str, float] = {}  # the weights of `marking.py`
    limits: Limits = Limits()
