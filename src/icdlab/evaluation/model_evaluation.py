"""What `icdlab evaluate` finds: its `evaluation.json`, which names no note and no patient, and its `--json`."""

from typing import Any

import numpy as np

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.deployment import Deployment
from icdlab.evaluation.errors import ErrorAnalysis
from icdlab.evaluation.file_scoring import Scoring
from icdlab.evaluation.measuring import Measurement
from icdlab.evaluation.metrics import rate_parts
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.shift import Shift
from icdlab.evaluation.verdicts import Verdict
from icdlab.files.records import Record
from icdlab.settings import Sensitivity

SHOWN_METRICS = ("micro_f1", "micro_precision", "micro_recall", "macro_f1", "exact_match", "macro_auc", "map")
RECORD = "evaluation.json"


class ModelResult(Record):
    threshold: float
    metrics: dict[str, Interval]
    micro_f1_of_all_codes: Interval  # with the gold codes that it cannot give as misses
    micro_recall_of_all_codes: Interval | None = None
    micro_f1_of_unseen: Interval | None  # without the notes that training has seen, if there are both kinds
    unknown_codes: int | None  # distinct gold codes that it cannot give; None for a model that is open to all
    unknown_share: float | None  # of all gold codes
    use: Deployment
    error_kinds: dict[str, int] = {}  # of all errors, on every gold code

    @classmethod
    def of(
        cls, name: str, measurement: Measurement, errors: ErrorAnalysis, scope: Scope, seen: np.ndarray
    ) -> ModelResult:
        """`seen` marks the notes that training has seen."""
        [measured], labels = measurement.seeds[name], set(scope.labels)

        def rate(rate: str, all_codes: bool, kept: np.ndarray | bool = True) -> Interval:
            notes = [[own for own in note if all_codes or own.code in labels] for note in errors.decisions]
            assigned = np.array([sum(own.assigned for own in note) for note in notes])
            gold = np.array([sum(own.gold for own in note) for note in notes])
            hits = assigned + gold - list(map(len, notes))
            return measurement.resamples.rate(*rate_parts(hits * kept, assigned * kept, gold * kept)[rate])

        gold, can_give = [code for codes in measurement.gold.codes for code in codes], errors.can_give
        unknown = None if can_give is None else [code for code in gold if code not in can_give]
        return cls(
            threshold=errors.threshold,
            metrics={metric: runs.interval for metric, runs in measured.runs.items()},
            micro_f1_of_all_codes=rate("f1", all_codes=True),
            micro_recall_of_all_codes=rate("recall", all_codes=True),
            micro_f1_of_unseen=rate("f1", scope.all_codes, ~seen) if seen.any() and not seen.all() else None,
            unknown_codes=None if unknown is None else len(set(unknown)),
            unknown_share=None if unknown is None else len(unknown) / max(1, len(gold)),
            use=measured.deployment,
            error_kinds={str(kind): count for kind, count in errors.kinds.items()},
        )


class ModelEvaluation(Record):
    name: str
    data: Sensitivity
    notes: int
    patients: int | None
    codes: int  # that are scored
    metric: str
    models: dict[str, ModelResult]
    comparisons: list[Verdict]
    shift: Shift | None
    notices: list[str]
    is_validation: bool = False  # the notes that thresholds and operating points were chosen on

    @property
    def deployments(self) -> dict[str, Deployment]:
        return {name: model.use for name, model in self.models.items()}

    def as_scoring(self) -> dict[str, Any]:
        """What `icdlab score --json` prints, and the first model's groups."""
        thresholds = {model.threshold for model in self.models.values()}
        scoring = Scoring(
            systems={name: model.metrics for name, model in self.models.items()},
            comparisons=self.comparisons,
            threshold=min(thresholds) if len(thresholds) == 1 else None,
            as_assigned=[] if len(thresholds) == 1 else list(self.models),
            notes=self.notes,
            codes=self.codes,
            notices=self.notices,
        )
        groupings = next(iter(self.models.values())).use.groupings
        groups = {own.by: {group.name: group.as_json()["rates"] for group in own.groups} for own in groupings}
        return scoring.as_json() | {"groups": groups}
