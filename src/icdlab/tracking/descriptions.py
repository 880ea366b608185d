"""What a run says of itself before it has any result, and the names of its metrics."""

from collections.abc import Mapping
from typing import Any, Literal

from icdlab.data.cohort_record import CohortRecord, Task
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.scoring import ALL_METRICS
from icdlab.evaluation.trials import TrialRecord
from icdlab.files.records import Record
from icdlab.trials.provenance import Provenance

Kind = Literal["trial", "search", "variant", "sweep", "evaluation"]
Metrics = Mapping[str, float | None]
COSTS = ("seconds", "peak_memory_mb", "peak_gpu_memory_mb", "threshold", "truncated_share")


class Dataset(Task):
    """By its hashes, and never by its content."""

    kind: str
    sensitivity: str

    @classmethod
    def of(cls, cohort: CohortRecord) -> Dataset:
        return cls(**cohort.task.as_json(), kind=cohort.kind, sensitivity=cohort.sensitivity)


class RunDescription(Record):
    key: str  # there is one run for each, ever
    kind: Kind
    name: str
    variant: str | None = None
    params: dict[str, Any]  # flat
    settings: dict[str, Any] = {}  # a trial's model's, as they are nested
    dataset: Dataset
    provenance: Provenance | None
    own_code: str | None = None  # the text of the user's file
    sweep: str | None = None  # the one that it is first part of


def curve_metrics(point: Metrics) -> Metrics:
    return {f"curve/{name}": value for name, value in point.items() if name != "epoch"}


def summary_metrics(record: TrialRecord) -> Metrics:
    costs = {name: getattr(record, name) for name in COSTS}
    return {f"val_{name}": record.validation.get(name) for name in ALL_METRICS} | costs


def with_bounds(prefix: str, intervals: Mapping[str, Interval]) -> Metrics:
    metrics = {}
    for name, bounds in intervals.items():
        metrics[f"{prefix}{name}"] = bounds.value
        metrics |= {f"interval/{prefix}{name}_low": bounds.low, f"interval/{prefix}{name}_high": bounds.high}
    return metrics
