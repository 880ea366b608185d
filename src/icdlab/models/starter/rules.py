"""The rules of the classification that may fire among one note's codes."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import permutations
from pathlib import Path

import yaml

from icdlab.knowledge.tabular import Notes, is_within, ranges_in, referred
from icdlab.models.ledger.account import Rule
from icdlab.settings import Settings, parse

GUIDELINES = Path(__file__).with_suffix(".yaml")
DECISIVE, LIKELY, NUDGE = 8.0, 4.0, 1.5  # in logits
EXTERNAL_CAUSES, INJURIES = [("V00", "Y99")], [("S00", "T88")]
Logits = Mapping[str, float]  # of the codes that the lines point at, before any rule


class _Combination(Settings):
    code: str
    of: tuple[str, ...]


class _Guidelines(Settings):
    combinations: tuple[_Combination, ...]
    explained: dict[str, str]


@cache
def _guidelines() -> _Guidelines:
    return parse(_Guidelines, yaml.load(GUIDELINES.read_bytes(), yaml.CSafeLoader), GUIDELINES.name)


def rules_among(logits: Logits, possible: Logits, notes: Notes) -> tuple[Rule, ...]:
    """`possible` is what each code would have if its mentions were affirmed, so that an edit finds its rules."""
    ranked = sorted(logits, key=lambda code: (-round(logits[code], 3), -possible[code], code))
    causes = [code for code in ranked if possible[code] > 0]
    found = [*_combinations(causes), *_explained(ranked, causes), *_excluded(ranked, causes, notes)]
    found += [*_added(ranked, causes, notes), *_external_causes(ranked, causes)]
    return tuple({(rule.code, rule.name): rule for rule in found}.values())


def _combinations(causes: list[str]) -> Iterator[Rule]:
    replaced = set()
    for own in _guidelines().combinations:
        parts = tuple(next((code for code in causes if is_within(code, ranges_in(part))), "") for part in own.of)
        if all(parts) and own.code not in causes and (parts[0] not in replaced or own.code[0] == "E"):
            replaced.add(parts[0])
            yield Rule(f"rule: {' with '.join(parts)} is {own.code}", own.code, DECISIVE, parts)
            yield Rule(f"rule: {own.code} takes its place", parts[0], -DECISIVE, parts)


def _explained(ranked: list[str], causes: list[str]) -> Iterator[Rule]:
    for symptoms, diagnoses in _guidelines().explained.items():
        for code in (code for code in ranked if is_within(code, ranges_in(symptoms))):
            explaining = (cause for cause in causes if cause != code and is_within(cause, ranges_in(diagnoses)))
            if cause := next(explaining, None):
                yield Rule(f"rule: a symptom that {cause} explains", code, -DECISIVE, (cause,))


def _excluded(ranked: list[str], causes: list[str], notes: Notes) -> Iterator[Rule]:
    """Of two that exclude each other, or that are one condition said in two ways, the better supported stays."""
    conflicts = set(notes.conflicts(ranked))
    for stronger, weaker in permutations(ranked, 2):
        if stronger in causes and ranked.index(stronger) < ranked.index(weaker):
            if (stronger, weaker) in conflicts or (weaker, stronger) in conflicts:
                yield Rule(f"rule: Excludes1 with {stronger}", weaker, -LIKELY, (stronger,))
            elif stronger[:3] == weaker[:3] and _is_vaguer(weaker, stronger):
                yield Rule(f"rule: {stronger} says it more exactly", weaker, -LIKELY, (stronger,))


def _is_vaguer(code: str, other: str) -> bool:
    """The digits that usually stand for "unspecified" are where the two first differ."""
    return next((own for own, theirs in zip(code, other, strict=False) if own != theirs), "") in ("9", "0")


def _added(ranked: list[str], causes: list[str], notes: Notes) -> Iterator[Rule]:
    """These notes ask for another code only if the note documents it, so they support and never assign."""
    for wording, by_code in (("code first", notes.code_first), ("use additional code", notes.use_additional)):
        for cause in causes:
            asked = (code for code in ranked if is_within(code, referred(by_code, cause)))
            yield from (Rule(f"rule: {cause} says to {wording}", code, NUDGE, (cause,)) for code in asked)


def _external_causes(ranked: list[str], causes: list[str]) -> Iterator[Rule]:
    injury = next((code for code in causes if is_within(code, INJURIES)), None)
    cause = next((code for code in ranked if is_within(code, EXTERNAL_CAUSES)), None)
    if injury and cause:
        yield Rule(f"rule: the cause of the injury {injury}", cause, LIKELY, (injury,))
