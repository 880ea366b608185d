"""The train stage's output, as later stages read it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdlab.files.atomic import read_json


@dataclass(frozen=True)
class Trial:
    variant: str
    model: str
    parent: str | None  # the variant that this one changes or wraps
    seed: int
    seeded: bool
    key: str
    error: str | None
    folder: Path
    record: dict[str, Any]  # settings, curve, threshold, validation metrics and cost

    @property
    def name(self) -> str:
        return f"{self.variant} seed {self.seed}" if self.seeded else self.variant

    @property
    def model_folder(self) -> Path | None:
        return self.folder / "model" if (self.folder / "model").is_dir() else None

    def validation(self, metric: str) -> float:
        return float(self.record["validation"][metric] or 0)


def trial_folder(root: Path, variant: str, seed: int) -> Path:
    return root / variant / f"seed-{seed}"


def read_trials(root: Path) -> list[Trial]:
    trials = []
    for entry in read_json(root / "index.json"):
        folder = trial_folder(root, entry["variant"], entry["seed"])
        trials.append(Trial(**entry, folder=folder, record={} if entry["error"] else read_json(folder / "trial.json")))
    return trials


def by_variant(trials: list[Trial]) -> dict[str, list[Trial]]:
    """Finished trials only."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if not trial.error:
            groups.setdefault(trial.variant, []).append(trial)
    return groups


def best_trials(trials: list[Trial], metric: str) -> list[Trial]:
    """Each variant's best seed on validation."""
    return [max(group, key=lambda trial: trial.validation(metric)) for group in by_variant(trials).values()]


def mean_validation(trials: list[Trial], metric: str) -> dict[str, float]:
    """By the mean over seeds, so that a model with more seeds has no more chances."""
    return {name: sum(t.validation(metric) for t in group) / len(group) for name, group in by_variant(trials).items()}
