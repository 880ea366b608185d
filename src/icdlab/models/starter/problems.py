"""Where a note names problems, and how surely each is one that the encounter addressed."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import numpy as np

from icdlab.models.ledger.notes import Notes
from icdlab.text.reading import Reading, ReadSentence
from icdlab.text.words import DASH

Setting = Literal["outpatient", "inpatient"]
Role = Literal["headline", "concluded", "assessed", "complaint", "story", "history", "elsewhere"]
LONGEST_HEADLINE = 16  # words
# Outpatient rules code what the visit addressed. Inpatient rules also code the conditions that bore on the stay.
OUTPATIENT: dict[Role, float] = {
    "headline": 0.98,
    "concluded": 0.2,
    "assessed": 0.03,
    "complaint": 0.15,
    "story": 0.015,
    "history": 0.05,
    "elsewhere": 0.01,
}
INPATIENT: dict[Role, float] = OUTPATIENT | {"concluded": 0.85, "assessed": 0.6, "story": 0.4, "history": 0.7}
# A note that lists no problems says them in prose: in its assessment if it has one, and otherwise anywhere.
IN_PROSE: dict[Role, float] = {"concluded": 0.9, "assessed": 0.4, "complaint": 0.6}
ANYWHERE: dict[Role, float] = IN_PROSE | {
    "assessed": 0.7,
    "complaint": 0.85,
    "story": 0.8,
    "history": 0.6,
    "elsewhere": 0.1,
}
CONCLUDING = re.compile(
    r"\b(consistent with|diagnos\w+ (with|of|is)|(has|have|had|with) (a|an)|has|sustained|suffering from|treated for"
    r"|admitted (with|for)|(for|regarding|regard to|terms of) (his|her|the|your)|presents (today )?(with|for))\W*\Z"
)
# At a line's start or, in a list that has lost its line breaks, after the item before
ITEM_NUMBER = re.compile(r"\A#?\d{0,2}[.)]?\Z|[.;]\s+#?\d{1,2}[.)]\Z")
ROLE_OF_SECTION: dict[str, Role] = {
    "diagnosis": "assessed",
    "plan": "assessed",
    "complaint": "complaint",
    "present": "story",
    "": "story",
    "history": "history",
    "family": "history",
}
SENTENCE_WORDS = frozenset(
    ["i", "we", "he", "she", "they", "you", "it", "this", "patient", "will", "should", "continue"]
)


@dataclass(frozen=True)
class Problem:
    """A noun phrase, or in a headline all that one assertion covers."""

    first: int  # among the words of `Notes`
    last: int
    role: Role
    is_label: bool = False  # before a colon, where it may as well be a heading


def find_problems(reading: Reading, notes: Notes) -> list[Problem]:
    starts = np.array([reading.letters.from_note(start, start)[0] for start in notes.starts.tolist()], int)
    sentences, problems = np.searchsorted(reading.ends, starts, "right"), list[Problem]()
    for number, members in groupby(range(len(starts)), sentences.__getitem__):
        sentence, words = reading.sentence(number), [word for word in members if not notes.is_cue[word]]
        role = ROLE_OF_SECTION.get(sentence.section.kind, "elsewhere")
        if words and starts[words[0]] < sentence.section.start:
            continue
        is_headline = _is_headline(reading, sentence)
        if (
            is_headline
            and (colon := reading.letters.text.find(":", sentence.words.starts[0], sentence.words.ends[-1])) > 0
        ):
            named = [word for word in words if starts[word] < colon]  # "Hypertension: continue lisinopril"
            problems += [replace(own, is_label=True) for own in _grouped(named, notes.assertions, "headline")]
            words, is_headline = words[len(named) :], False
        if is_headline:
            problems += _grouped(words, notes.assertions, "headline")
            continue
        for problem in _grouped(words, notes.runs, role):
            before = reading.letters.folded[
                max(sentence.words.starts[0], starts[problem.first] - 30) : starts[problem.first]
            ]
            is_concluded = role == "assessed" and CONCLUDING.search(before)
            problems.append(Problem(problem.first, problem.last, "concluded") if is_concluded else problem)
    return problems


def strengths_of_roles(setting: Setting, has_headlines: bool, has_assessment: bool) -> dict[Role, float]:
    usual = INPATIENT if setting == "inpatient" else OUTPATIENT
    raised = {} if has_headlines else IN_PROSE if has_assessment else ANYWHERE
    return {role: max(strength, raised.get(role, 0)) for role, strength in usual.items()}


def _grouped(words: list[int], keys: np.ndarray, role: Role) -> list[Problem]:
    groups = (list(members) for _, members in groupby(words, keys.__getitem__))
    return [Problem(members[0], members[-1], role) for members in groups]


def _is_headline(reading: Reading, sentence: ReadSentence) -> bool:
    """An item of the assessment that names a problem, and is no sentence about it."""
    words, text = sentence.words, reading.letters.text
    if not words.texts or sentence.section.kind not in ("diagnosis", "plan"):
        return False
    start = words.starts[0]
    line_start = max(text.rfind("\n", max(0, start - 500), start) + 1, sentence.section.start)
    lead = text[line_start:start].strip(" \t")
    is_numbered = bool(lead and ITEM_NUMBER.search(lead)) or words.texts[0] == "#"
    is_on_headers_line = "\n" not in text[max(0, sentence.section.start - 1) : start]  # "Assessment: Gout. GERD."
    name = words.texts[: words.texts.index(":")] if ":" in words.texts else words.texts
    is_sentence = not (SENTENCE_WORDS.isdisjoint(name) and reading.rules.language.verbs.isdisjoint(name))
    if is_sentence or len(name) > LONGEST_HEADLINE or (sentence.section.kind == "plan" and words.texts[0] != "#"):
        return False
    is_first_of_line = is_numbered or is_on_headers_line or not lead.strip("-*•") or lead.endswith(";")
    is_remark = lead in ("-", "•") or words.texts[0] in ("-", DASH)
    return is_first_of_line and not (is_remark and ":" in words.texts)
