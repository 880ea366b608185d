"""Whether the held-out notes are coded as the training notes are. Every year, some codes are replaced."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.knowledge.codes import CodeSystem
from icdlab.knowledge.systems import revision_of

SHOWN = 12
FALSE_ALARMS = 0.05  # the chance that any code is named as vanished, or as new, although nothing has changed
COMMON = 5  # training patients
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class CodeChanges:
    """Between the training notes and a held-out split, commonest first."""

    replaced: dict[str, list[str]]  # labels that vanish, with the subdivisions that stand in their place
    vanished: list[str]
    appeared: list[str]
    share: float  # of the labels in the training notes that are replaced or vanish

    def __str__(self) -> str:
        replaced = [f"{old} by {'/'.join(new[:3])}{'/…' * (len(new) > 3)}" for old, new in self.replaced.items()]
        kinds = {"Replaced": replaced, "Vanished": self.vanished, "New": self.appeared}
        return " ".join(f"{kind}: {_listed(codes)}." for kind, codes in kinds.items() if codes)

    def advice(self, by_time: bool) -> str:
        ways = ["set cohort.labels.level to category"] * bool(self.replaced)
        ways += ["keep to the notes on one side of the change"] * by_time
        return f"Map the codes to one edition, or {', or '.join(ways)}." if ways else "Check how the split was made."


@dataclass(frozen=True)
class _Period:
    """It counts patients, since one patient's notes repeat their codes and would overstate a change."""

    patients: int
    by_code: Counter[str]

    @classmethod
    def of(cls, admissions: pd.DataFrame, split: str) -> _Period:
        own = admissions[admissions["split"] == split]
        pairs = {(code, patient) for patient, codes in zip(own["patient"], own["codes"], strict=True) for code in codes}
        return cls(own["patient"].nunique(), Counter(sorted(code for code, _ in pairs)))

    def beyond_chance(self, codes: list[str], others: list[_Period]) -> list[str]:
        """The codes that chance would have put in the other periods that lack them, by Fisher's exact test."""
        from scipy.stats import hypergeom

        without = [sum(other.patients for other in others if not other.by_code[code]) for code in codes]
        totals = [self.patients + count for count in without]
        chances = hypergeom.pmf(0, totals, [self.by_code[code] for code in codes], without)
        return [code for code, chance in zip(codes, chances, strict=True) if chance * len(self.by_code) < FALSE_ALARMS]


def code_changes(
    admissions: pd.DataFrame, labels: list[str], system: CodeSystem, by_time: bool, lacking: str | None = None
) -> CodeChanges:
    """From rows of (`patient`, `split`, `codes`), between train and test, and as far as chance does not explain them.

    For a split that is `lacking` all labels, every difference counts.
    """
    train, val, test = (_Period.of(admissions, split) for split in ("train", "val", "test"))
    later = val if lacking == "val" else test
    gone = [code for code in labels if train.by_code[code] and not later.by_code[code]]
    present = [code for code, _ in later.by_code.most_common()]
    replaced = _successors(gone, present, system) if gone else {}
    if not (by_time or lacking):  # a given split need not be of two periods, so a rare code says nothing
        replaced = {
            old: new
            for old, new in replaced.items()
            if train.by_code[old] >= COMMON and train.by_code.keys().isdisjoint(new)
        }
    successors = {code for new in replaced.values() for code in new}
    vanished = [code for code in gone if code not in replaced]
    appeared = [code for code in present if not train.by_code[code] and code not in successors]
    if not lacking:
        vanished, appeared = train.beyond_chance(vanished, [val, test]), test.beyond_chance(appeared, [train, val])
    changed, in_all = (sum(train.by_code[code] for code in codes) for codes in ([*replaced, *vanished], labels))
    return CodeChanges(replaced, vanished, appeared, changed / max(1, in_all))


def change_notices(admissions: pd.DataFrame, labels: list[str], system: CodeSystem, by_time: bool) -> list[str]:
    """For a split that was not drawn at random."""
    changes = code_changes(admissions, labels, system, by_time)
    notice = f"The codes change between train and test, which lowers the scores. {changes} {changes.advice(by_time)}"
    return [notice] if str(changes) else []


def require_scorable(corpus: Corpus, by_time: bool) -> None:
    """Stops if a held-out split has none of the codes that are scored, or is of a time when nearly all had changed."""
    scored = set().union(*corpus.codes) if corpus.record.score_all_codes else set(corpus.labels)
    admissions = pd.DataFrame({"patient": corpus.patients, "split": corpus.splits, "codes": corpus.codes})
    held_out = {split: admissions["codes"][admissions["split"] == split] for split in ("val", "test")}
    if lacking := [split for split, codes in held_out.items() if all(map(scored.isdisjoint, codes))]:
        problem = f"the split cannot be scored, since no {' or '.join(lacking)} note has any label"
        if not any(held_out[lacking[-1]]):
            raise IcdlabError(
                f"{problem}: {lacking[-1]} has {len(held_out[lacking[-1]]):,} notes, and no code. Check that the "
                "codes were exported, and the settings cohort.splits, cohort.labels and cohort.keep_unlabelled"
            )
        if all(map(scored.isdisjoint, corpus.codes)):
            raise IcdlabError(f"{problem}, nor has any training note. Check the codes under cohort.labels")
        changes = code_changes(admissions, corpus.labels, corpus.system, by_time, lacking[-1])
        raise IcdlabError(f"{problem}. Their codes are not those of train. {changes} {changes.advice(by_time)}")
    if by_time and (changes := code_changes(admissions, corpus.labels, corpus.system, by_time)).share >= NEARLY_ALL:
        raise IcdlabError(
            f"the split cannot be scored, since {changes.share:.0%} of the training notes' labels are codes that "
            f"the test notes no longer use. {changes} {changes.advice(by_time)}"
        )


def _successors(gone: Iterable[str], present: Iterable[str], system: CodeSystem) -> dict[str, list[str]]:
    def spelled(label: str) -> tuple[CodeSystem, str]:
        """Labels that are taken as written may still be ICD codes."""
        own = system if system.has_rules else revision_of(label)
        return (own, own.typed(label) or label) if own else (system, label)

    by_category, successors = defaultdict(list), {}
    for label in present:
        own, code = spelled(label)
        by_category[own.category(code)].append((label, code))
    for old in gone:
        own, code = spelled(old)
        successors[old] = [label for label, new in by_category[own.category(code)] if own.subdivides(new, code)]
    return {old: new for old, new in successors.items() if new}


def _listed(items: list[str]) -> str:
    return ", ".join(items[:SHOWN]) + f", and {len(items) - SHOWN:,} more" * (len(items) > SHOWN)
