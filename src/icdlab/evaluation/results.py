"""`results/evaluation.json`: everything that is said about a sweep's predictions."""

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import SeedMean
from icdlab.evaluation.deployment import Deployment, Reliability
from icdlab.evaluation.judging import JudgedClaim
from icdlab.evaluation.verdicts import BASELINE, Verdict
from icdlab.files.records import Number, Record
from icdlab.settings import Sensitivity

HEADLINE = (
    *("macro_f1", "macro_f1_tuned", "micro_f1", "micro_f1_tuned", "macro_auc", "micro_auc"),
    *("precision_at_5", "recall_at_8", "map"),
)


class TrialResult(Record):
    metrics: dict[str, Interval]
    per_code: dict[str, list[Number]]  # precision, recall and F1 at the tuned threshold


class VariantResult(Record):
    """On the test split, but for `validation`."""

    model: str
    seeded: bool
    validation: float  # the mean of the primary metric
    still_improving: bool = False  # in any seed, when its epochs ran out
    metrics: dict[str, SeedMean]
    trials: dict[int, TrialResult]  # by seed
    per_code: dict[str, list[Number]]  # by rate, in the order of the labels
    reliability: Reliability
    without_twins: dict[str, SeedMean] = {}  # on the test notes that have no near-duplicate in train or val
    best_seed: Deployment = Deployment()


class FailedTrial(Record):
    trial: str
    error: str


class NotesPerCode(Record):
    train: list[int]
    test: list[int]


class Evaluation(Record):
    data: Sensitivity
    metric: str  # the primary one
    best_on_validation: str
    reference: str
    replicates: int
    notes: int  # of the test split
    patients: int | None  # None if they are not known
    twins: int = 0  # test notes with a near-duplicate in train or val
    bins: dict[str, int]  # how many codes each has
    models: dict[str, VariantResult]
    baseline: dict[str, Interval]
    baseline_validation: Number = None
    comparisons: dict[str, list[Verdict]]  # by metric
    ablations: list[Verdict]
    claims: list[JudgedClaim] = []
    failed: list[FailedTrial]
    codes: NotesPerCode
    notices: list[str] = []

    @property
    def ranked(self) -> dict[str, VariantResult]:
        """The models, best first on the primary metric."""
        return dict(sorted(self.models.items(), key=lambda item: -(item[1].metrics[self.metric].value or 0)))

    @property
    def deployments(self) -> dict[str, Deployment]:
        return {name: model.best_seed for name, model in self.ranked.items()}

    @property
    def verdicts(self) -> list[Verdict]:
        return self.comparisons[self.metric]

    @property
    def tests_claims(self) -> bool:
        return any(own.outcome != "not tested" for own in self.claims)

    def baseline_warning(self, name: str, validation: float) -> str | None:
        """For a model that scores no more than one that never reads the note."""
        if self.baseline_validation is None or validation > self.baseline_validation:
            return None
        return (
            f"{name} is no better than the {BASELINE} baseline, which never reads the note: {self.metric} "
            f"{validation:.3f} against {self.baseline_validation:.3f} on validation. Do not rely on its codes."
        )
