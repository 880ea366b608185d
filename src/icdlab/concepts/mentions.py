"""A vocabulary's mentions in a note."""

from collections.abc import Sequence
from typing import NamedTuple

from icdlab.text.assertions import Assertion
from icdlab.text.language import NEGEX
from icdlab.text.matching import Matcher
from icdlab.text.negex import NegExReading
from icdlab.text.reading import Reading

NO_TRIGGER = (None, None, None)


class Mention(NamedTuple):
    concept: str
    start: int
    end: int
    assertion: Assertion
    trigger: str | None  # the cue that decided the assertion, in lower case
    trigger_start: int | None
    trigger_end: int | None


class MentionFinder:
    def __init__(self, terms: Sequence[str], rule_set: str) -> None:
        self.terms, self.rule_set = list(terms), rule_set
        self._matcher = Matcher(terms)

    def find(self, text: str) -> list[Mention]:
        reading = NegExReading(text) if self.rule_set == NEGEX else Reading(text, self.rule_set)
        letters, mentions = reading.letters, []
        for start, end, index in self._matcher.find(letters):
            assertion, cue = reading.judge_letters(start, end)
            trigger = (
                (" ".join(letters.text[slice(*cue)].lower().split()), *letters.to_note(*cue)) if cue else NO_TRIGGER
            )
            mentions.append(Mention(self.terms[index], *letters.to_note(start, end), assertion, *trigger))
        return mentions
