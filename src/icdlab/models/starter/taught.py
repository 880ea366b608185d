"""A ledger that starts from starter, so that labels only add to what is known without them.

A code with many training notes has a trained ledger's lines. Every other code has starter's, corrected where the
training notes agree that the coders do otherwise: they take another code of the category, or they leave it out.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from icdlab.files.records import Record
from icdlab.models.ledger.account import Account, Line, line_names
from icdlab.models.ledger.model import LedgerModel
from icdlab.models.ledger.parameters import Parameters
from icdlab.models.starter.model import THRESHOLD, AccountModel, StarterModel

ENOUGH_NOTES = 30  # of a code, from which on a trained ledger takes it over
LEAST_AGREEING, LEAST_FALSE_ALARMS, MOST_RIGHT = 2, 3, 0.2
DOUBTED_LEAD = 0.4  # of a code's lead, which leaves it offered and no longer assigned
STARTER, LEARNED, HABITS = "starter", "learned", "habits.json"


class Habits(Record):
    instead: dict[str, str] = {}  # the code that the coders take where starter takes another
    left_out: list[str] = []
    learned: list[str] = []  # the codes that the trained ledger has

    @classmethod
    def of(cls, starter: StarterModel, texts: Iterable[str], gold: Sequence[Sequence[str]]) -> Habits:
        assigned, right, swaps = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for account, codes in zip(map(starter.account, texts), gold, strict=True):
            ours = {code for code in account.biases if account.probability(code) > THRESHOLD}
            assigned.update(ours)
            right.update(ours.intersection(codes))
            swaps.update(
                (own, theirs) for own in ours.difference(codes) for theirs in set(codes) - ours if own[:3] == theirs[:3]
            )
        usual = {
            own: theirs
            for (own, theirs), count in sorted(swaps.items(), key=lambda item: item[::-1])
            if count >= LEAST_AGREEING and count > right[own]
        }
        wrong = (code for code in assigned if assigned[code] - right[code] >= LEAST_FALSE_ALARMS and code not in usual)
        notes = Counter(code for codes in gold for code in codes)
        return cls(
            instead=usual,
            left_out=sorted(code for code in wrong if right[code] <= MOST_RIGHT * assigned[code]),
            learned=sorted(code for code, count in notes.items() if count >= ENOUGH_NOTES),
        )


class TaughtModel(AccountModel):
    def __init__(self, starter: StarterModel, habits: Habits, learned: LedgerModel | None) -> None:
        self.starter, self.habits, self.learned, self.labels = starter, habits, learned, starter.labels
        self.least_threshold = max(starter.least_threshold, learned.least_threshold if learned else 0)

    def account(self, text: str) -> Account:
        known, taken = self.starter.account(text), set(self.habits.learned)
        instead = {own: theirs for own, theirs in self.habits.instead.items() if own in known.biases}
        lines = [self._corrected(line, instead) for line in known.lines]
        biases = {**known.biases, **{theirs: known.biases[own] for own, theirs in instead.items()}}
        rules = tuple(
            replace(
                rule,
                code=instead.get(rule.code, rule.code),
                because=tuple(instead.get(own, own) for own in rule.because),
            )
            for rule in known.rules
        )
        if self.learned is None:
            return replace(known, biases=biases, lines=tuple(lines), rules=rules)
        trained = self.learned.account(text)
        lines = [_only(line, biases.keys() - taken) for line in lines] + [_only(line, taken) for line in trained.lines]
        return Account(
            biases=biases | {code: bias for code, bias in trained.biases.items() if code in taken},
            lines=_merged(text, [line for line in lines if line.matches]),
            family_codes=known.family_codes | trained.family_codes,
            rules=tuple(rule for rule in rules if rule.code not in taken),
        )

    def _corrected(self, line: Line, instead: dict[str, str]) -> Line:
        matches = (
            replace(
                match,
                links={
                    instead.get(code, code): link._replace(lead=link.lead * DOUBTED_LEAD)
                    if code in self.habits.left_out
                    else link
                    for code, link in match.links.items()
                },
            )
            for match in line.matches
        )
        return replace(line, matches=tuple(matches))

    def save(self, folder: Path) -> None:
        self.habits.write(folder / HABITS)
        for name, part in {STARTER: self.starter, LEARNED: self.learned}.items():
            if part:
                (folder / name).mkdir()
                part.save(folder / name)

    @classmethod
    def load(cls, folder: Path) -> TaughtModel:
        learned = LedgerModel(Parameters.load(folder / LEARNED)) if (folder / LEARNED).exists() else None
        return cls(StarterModel.load(folder / STARTER), Habits.read(folder / HABITS), learned)


def _only(line: Line, codes: set[str]) -> Line:
    matches = (
        replace(match, links={code: link for code, link in match.links.items() if code in codes})
        for match in line.matches
    )
    return replace(line, matches=tuple(match for match in matches if match.links))


def _merged(text: str, lines: list[Line]) -> tuple[Line, ...]:
    """Both parts read the note alike, so lines that overlap are the same noun phrases."""
    merged: list[Line] = []
    for line in sorted(lines, key=lambda line: line.start):
        if merged and line.start < merged[-1].end:
            merged[-1] = replace(
                merged[-1], end=max(merged[-1].end, line.end), matches=merged[-1].matches + line.matches
            )
        else:
            merged.append(line)
    names = line_names([text[line.start : line.end] for line in merged])
    return tuple(replace(line, name=name) for line, name in zip(merged, names, strict=True))
