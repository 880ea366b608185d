"""`icdlab score`: anybody's prediction files, joined with a gold file and evaluated."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import SerializeAsAny

from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import SeedMean
from icdlab.evaluation.measuring import Gold, Predictions, System, evaluate
from icdlab.evaluation.metrics import METRICS
from icdlab.evaluation.prediction_files import GoldFile, PredictionFile
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scoring import FIXED_THRESHOLD
from icdlab.evaluation.sparse import SparseScores
from icdlab.evaluation.verdicts import Verdict
from icdlab.files.records import Record

LONGER_LISTS = "`icdlab predict --top K` lists more, and `icdlab evaluate` needs no file."


class Scoring(Record):
    """What `--json` prints."""

    systems: dict[str, dict[str, SerializeAsAny[Interval]]]  # by name and metric
    comparisons: list[Verdict]
    threshold: float | None  # None if every file says itself what it assigned
    as_assigned: list[str]  # the systems that do
    notes: int
    codes: int
    notices: list[str]


def score_systems(
    gold: GoldFile,
    systems: Mapping[str, Sequence[PredictionFile]],
    threshold: float | None,
    metric: str,
    replicates: int,
) -> Scoring:
    """A system is one file, or one per seed. The first is compared with each other.

    Without a threshold, a file's own `assigned` holds, or else 0.5.
    """
    if metric not in METRICS:
        raise IcdlabError(f"there is no metric '{metric}'; choose from {', '.join(METRICS)}")
    files = [file for seeds in systems.values() for file in seeds]
    notices = [notice for name, seeds in systems.items() for file in seeds for notice in _check_notes(name, file, gold)]
    notes = sorted(set(gold.codes).union(*(file.probabilities for file in files)))
    scope = Scope(labels=sorted(set().union(*gold.codes.values(), *(file.codes for file in files))))
    cut = FIXED_THRESHOLD if threshold is None else threshold

    def predictions(file: PredictionFile) -> Predictions:
        assigned = list(map(file.assigned_to, notes)) if threshold is None and file.assigned else None
        scores = SparseScores.of_lists([file.probabilities.get(note, {}) for note in notes])
        return Predictions(scores, cut, assigned=assigned)

    scored = {}
    for name, seeds in systems.items():
        supported = set.intersection(*(file.supported(gold.codes) for file in seeds))
        if metric not in supported:
            raise IcdlabError(f"{name} lists too few of each note's codes for {metric}. {LONGER_LISTS}")
        if len(supported) < len(METRICS):
            notices.append(f"{name}: metrics that its unlisted codes could change are left out. {LONGER_LISTS}")
        scored[name] = System(map(predictions, seeds), [key for key in METRICS if key in supported])
    patients = np.array([gold.patients.get(note, note) for note in notes])
    truth = Gold([gold.codes.get(note, []) for note in notes], patients)
    measurement = evaluate(truth, scored, scope, compared=[metric], replicates=replicates)
    return Scoring(
        systems={name: {key: _summary(own) for key, own in measurement.figures(name).items()} for name in systems},
        comparisons=measurement.against_others(next(iter(systems)), metric),
        threshold=None if threshold is None and all(file.assigned for file in files) else cut,
        as_assigned=[name for name, seeds in systems.items() if threshold is None and seeds[0].assigned],
        notes=len(notes),
        codes=len(scope.labels),
        notices=gold.notices + notices,
    )


def _summary(mean: SeedMean) -> Interval:
    """With `sd` only where there are seeds to differ."""
    return mean if mean.sd is not None else Interval(value=mean.value, low=mean.low, high=mean.high)


def _check_notes(name: str, file: PredictionFile, gold: GoldFile) -> list[str]:
    notes = file.probabilities.keys()
    missing, unknown = len(gold.codes.keys() - notes), len(notes - gold.codes.keys())
    if 2 * missing > len(gold.codes) or 2 * unknown > len(notes):
        raise IcdlabError(
            f"{name} and the gold file are about different notes: {missing:,} gold ids have no prediction, "
            f"and {unknown:,} predicted ids are not in the gold file"
        )
    if file.codes and file.codes.isdisjoint(set().union(*gold.codes.values())):
        question = f"{name} and the gold file have no code in common; are they in the same code system?"
        raise IcdlabError(" ".join([question, *gold.notices]))
    counts = {
        "gold notes have no prediction, and count as missed": missing,
        "notes are not in the gold file, and count as having no codes": unknown,
        "notes may have more assigned codes than --top let through": file.may_lack_assigned,
    }
    return [f"{name}: {count:,} {meaning}." for meaning, count in counts.items() if count]
