"""A language is one file in `languages/`, named by its code. This module says what such a file holds."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import yaml

from icdlab.files.hashing import hash_value
from icdlab.settings import Settings, one_of, parse

FOLDER = Path(__file__).parent / "languages"
NEGEX = "negex"  # English with plain NegEx's cues, for the papers' presets
LANGUAGES = sorted(path.stem for path in FOLDER.glob("*.yaml"))
LanguageCode = Annotated[str, one_of(LANGUAGES)]
RuleSet = Annotated[str, one_of([*LANGUAGES, NEGEX])]
Vocabulary = frozenset[str]

Role = Literal[
    # These act on what follows: "no", "if", "possible", "family history".
    "negated",
    "hypothetical",
    "uncertain",
    "family",
    # These act on what came before: "was ruled out", "should be excluded", "is suspected", "runs in the family".
    "negated_after",
    "hypothetical_after",
    "uncertain_after",
    "family_after",
    "negated_verb",  # "not": how far it reaches depends on the verb
    "negated_either",  # "negative": on either side, as its place in the clause shows
    "negated_word",  # "non": the next word
    "hypothetical_word",  # "vaccine": the words just before
    "relative",  # somebody else, who may have the condition or only report it
    "stop",  # "but": ends any scope
    "clause",  # "she has": ends a scope, unless the cue governs it directly
    "aside",  # "for": from here to the next item is outside the scope
    "pseudo",  # cancels the shorter cues within it
]


class Language(Settings):
    """Words are in lower case, and without accents or apostrophes."""

    stemmer: str  # Snowball's name for it
    function_words: Vocabulary  # can be no part of a concept
    linking_words: Vocabulary  # the function words within a noun phrase, as in "pain in the knee"
    qualified: Vocabulary  # nouns whose kinds a number or a letter tells apart, as in "hepatitis A"
    in_english: dict[str, str] = {}  # sides and such nouns, as the codes' titles have them

    abbreviations: tuple[str, ...]  # whose full stop ends no sentence
    continuing_words: tuple[str, ...]  # a line that ends in one of these goes on in the next
    sections: dict[str, str]  # for each kind of section, a pattern of its headers

    answers: tuple[str, ...]  # that negate a form's field, as in "fever: no"
    positive_answers: tuple[str, ...]
    unknown_answers: tuple[str, ...]

    cues: dict[Role, tuple[str, ...]]
    not_cues: tuple[str, ...] = ()  # words that only their accents tell from a cue
    adverbs: Vocabulary  # that may stand within a cue
    fillers: Vocabulary  # between a cue and a clause that it governs
    conjunctions: tuple[str, ...]
    closing_conjunctions: tuple[str, ...]  # "or": all the items before it share one cue
    enumerators: tuple[str, ...]  # "include": a list follows
    repeated_cues: Vocabulary = frozenset()  # that govern a list only if it is closed: "sin tos, fiebre ni disnea"
    adjective_endings: tuple[str, ...] = ()  # where "no" before an adjective negates it alone
    list_openers: Vocabulary  # a colon after one of these opens a list, and no new field
    prepositions: Vocabulary
    auxiliaries: Vocabulary
    verbs: Vocabulary  # that show a list's item to be a statement of its own
    subjects: Vocabulary  # likewise, as its first word
    findings: Vocabulary  # likewise, as its first or last: "mild", "stable"
    verbs_of_having: Vocabulary = frozenset()  # whose negation denies their object
    plural_results: Vocabulary = frozenset()  # cues that act on a whole list before them

    denial_frame: str  # what the denial test puts before a piece of evidence
    family_frame: str

    possessives: Vocabulary
    patient_nouns: Vocabulary
    patient_words: Vocabulary  # in a clause after a relative, they turn back to the patient
    before_relatives: Vocabulary  # "her", "older"
    holder_prepositions: Vocabulary  # "gout in her mother"
    relative_pronouns: Vocabulary
    verbs_of_informants: Vocabulary  # "mother reports"
    ages: Vocabulary  # "a 40-year-old mother" is the patient


@cache
def language_hash(name: str) -> str:
    """Of what the file says, and not of its comments or layout."""
    return hash_value({key: sorted(own) if isinstance(own, frozenset) else own for key, own in language(name)})


@cache
def language(name: str) -> Language:
    return parse(Language, yaml.load((FOLDER / f"{name}.yaml").read_bytes(), yaml.CBaseLoader), f"{name}.yaml")
