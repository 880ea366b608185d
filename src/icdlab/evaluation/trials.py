"""The train stage's output, as later stages read it."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from icdlab.data.cohort_record import Task
from icdlab.evaluation.reliance import Reliance
from icdlab.files.records import Number, Record

INDEX, SWEEP_NAME, TRIAL_RECORD, MODEL = "index.json", "sweep.txt", "trial.json", "model"


class TrialRecord(Task):
    """How a finished trial went."""

    settings: dict[str, Any]
    threshold: float
    validation: dict[str, Number]  # by metric
    curve: list[dict[str, int | float]]  # a point per epoch, with the model's own losses
    still_improving: bool = False  # on validation, when its epochs ran out
    truncated_share: float  # of validation notes that are longer than its context
    computation: str
    device: str
    resumed: bool  # if so, `seconds` counts the last stretch only
    seconds: float
    peak_memory_mb: float
    peak_gpu_memory_mb: float | None = None
    started: float | None = None  # in seconds since 1970; of the last stretch, if it was resumed
    cores: int | None = None
    libraries: dict[str, str] = {}  # versions
    started_from: str | None = None  # the name of the model that it went on from
    unchecked_overlap: str | None = None  # a sentence on what could not be checked of patients shared with that model
    reliance: Reliance | None = None

    def score(self, metric: str) -> float:
        return self.validation[metric] or 0.0

    @property
    def overlap_caveat(self) -> str | None:
        """A record without the field is of a release that made no such check."""
        if self.started_from and "unchecked_overlap" not in self.model_fields_set:
            return (
                f"Whether {self.started_from}, which it started from, was trained on patients of this study's "
                "validation or test notes was not checked."
            )
        return self.unchecked_overlap


class Trial(Record):
    """One seed of one variant in a sweep."""

    variant: str
    model: str
    parent: str | None  # the variant that this one changes or wraps
    seed: int
    seeded: bool
    key: str
    error: str | None
    sweep_folder: Path = Field(Path(), exclude=True)

    @property
    def name(self) -> str:
        return trial_name(self.variant, self.seed, self.seeded)

    @property
    def folder(self) -> Path:
        return self.sweep_folder / self.variant / f"seed-{self.seed}"

    @property
    def model_folder(self) -> Path | None:
        """None if its weights were not kept."""
        return self.folder / MODEL if (self.folder / MODEL).is_dir() else None

    @cached_property
    def record(self) -> TrialRecord:
        """A failed trial has none."""
        return TrialRecord.read(self.folder / TRIAL_RECORD)


def trial_name(variant: str, seed: int, seeded: bool) -> str:
    return f"{variant} seed {seed}" if seeded else variant


def read_trials(folder: Path) -> list[Trial]:
    return [trial.replace(sweep_folder=folder) for trial in Trial.read_list(folder / INDEX)]


def by_variant(trials: list[Trial]) -> dict[str, list[Trial]]:
    """Finished trials only."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if not trial.error:
            groups.setdefault(trial.variant, []).append(trial)
    return groups


def best_trials(trials: list[Trial], metric: str) -> list[Trial]:
    """Each variant's best seed on validation."""
    return [max(group, key=lambda trial: trial.record.score(metric)) for group in by_variant(trials).values()]


def mean_validation(trials: list[Trial], metric: str) -> dict[str, float]:
    """By the mean over seeds, so that a model with more seeds has no more chances."""
    return {name: sum(t.record.score(metric) for t in group) / len(group) for name, group in by_variant(trials).items()}
