"""A language is one file in `languages/`, named by its code. This module says what such a file holds."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import yaml

from icdlab.files.hashing import hash_value
from icdlab.settings import Settings, one_of, parse

FOLDER = Path(__file__).parent / "languages"
NEGEX = "negex"  # English with plain NegEx's cues, for the papers' presets
LANGUAGES = sorted(path.stem for path in FOLDER.glob("*.yaml") if path.stem != NEGEX)
LanguageCode = Annotated[str, one_of(LANGUAGES)]
RuleSet = Annotated[str, one_of([*LANGUAGES, NEGEX])]

# A cue acts on what follows it, or with `_after` on what came before. `both` negates what follows and
# shields what came before, `stop` ends a scope, and `pseudo` cancels the shorter cues within it.
Role = Literal["negated", "negated_after", "hypothetical", "family", "family_after", "pseudo", "both", "stop"]


class Language(Settings):
    """Words are in lower case. Cues, answers, sections and function words are also without accents."""

    stemmer: str  # Snowball's name for it
    function_words: frozenset[str]  # can be no part of a concept
    abbreviations: tuple[str, ...]  # whose full stop ends no sentence
    continuing_words: tuple[str, ...]  # a line that ends in one of these goes on in the next
    list_openers: tuple[str, ...] = ()  # a colon after one of these opens a list, and no new field
    cues: dict[Role, tuple[str, ...]]  # where two overlap, the longer wins
    not_cues: tuple[str, ...] = ()  # words that only their accents tell from a cue
    words_before: int  # how many words may stand between a cue and the phrase after it
    words_after: int
    answers: tuple[str, ...] = ()  # that negate a form's field, as in "fever: no"
    sections: dict[str, str] = {}  # for each kind of section, a pattern of its headers


@cache
def language_hash(name: str) -> str:
    """Of what the file says, and not of its comments or layout."""
    own = language(name)
    return hash_value(own.model_dump(mode="json") | {"function_words": sorted(own.function_words)})


@cache
def language(name: str) -> Language:
    content = _read(name)
    inherited = _read(content.pop("extends")) if "extends" in content else {}
    return parse(Language, inherited | content, f"{name}.yaml")


def _read(name: str) -> dict:
    return dict(yaml.load((FOLDER / f"{name}.yaml").read_bytes(), yaml.CSafeLoader))
