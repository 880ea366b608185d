"""A vocabulary's mentions in a note."""

from collections.abc import Sequence
from typing import NamedTuple

from icdlab.text.assertions import Assertion, Context
from icdlab.text.matching import Matcher


class Mention(NamedTuple):
    concept: str
    start: int
    end: int
    assertion: Assertion
    trigger: str | None  # the cue that decided the assertion, in lower case
    trigger_start: int | None
    trigger_end: int | None

    @classmethod
    def at(cls, concept: str, start: int, end: int, context: Context) -> "Mention":
        assertion, cue = context.read(start, end)
        if cue is None:
            return cls(concept, start, end, assertion, None, None, None)
        return cls(concept, start, end, assertion, " ".join(context.text[cue[0] : cue[1]].lower().split()), *cue)


class MentionFinder:
    def __init__(self, terms: Sequence[str], rule_set: str) -> None:
        self.terms, self.rule_set = list(terms), rule_set
        self._matcher = Matcher(terms)

    def find(self, text: str) -> list[Mention]:
        context = Context(text, self.rule_set)
        matches = self._matcher.find(context.folded, context.blanked)
        return [Mention.at(self.terms[index], start, end, context) for start, end, index in matches]
