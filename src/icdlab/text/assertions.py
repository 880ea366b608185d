"""What a note can assert of a phrase."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Assertion = Literal["affirmed", "negated", "hypothetical", "family", "uncertain"]  # `family` is anyone but the patient
ASSERTIONS: tuple[Assertion, ...] = ("affirmed", "negated", "hypothetical", "family", "uncertain")
DENIALS: tuple[Assertion, ...] = ("negated", "hypothetical", "family")  # the patient is not said to have it at all
# Where scopes overlap, the earlier wins: "no family history of gout" gives nobody gout.
PRECEDENCE: tuple[Assertion, ...] = ("negated", "family", "hypothetical", "uncertain", "affirmed")


class Judgement(NamedTuple):
    assertion: Assertion = "affirmed"
    trigger: tuple[int, int] | None = None  # the characters of the cue that decided it


AFFIRMED = Judgement()


@dataclass(frozen=True, slots=True)
class Scope:
    """The words of a sentence that one cue governs."""

    assertion: Assertion
    words: range
    cue: range
