"""Where things are in a workspace, and reading its `params.yaml` a section at a time."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from icdlab.cluster.resources import ResourceSettings
from icdlab.data.split_memory import SplitMemory
from icdlab.errors import IcdlabError
from icdlab.files.text import read_text
from icdlab.settings import Settings, parse
from icdlab.tracking.tracker import Tracker, TrackingSettings
from icdlab.trials.store import Store

FORMAT = 2
PARAMS, PIPELINE, LOCK = "params.yaml", "dvc.yaml", "dvc.lock"
METRICS, DECISIONS, EXPECTATIONS = "metrics.json", "champion.json", "expectations.yaml"
CURVE_TEMPLATE = ".dvc/curves.json"

PRIVATE = ".icdlab"
FINGERPRINTS, INPUT_HASHES = f"{PRIVATE}/fingerprints", f"{PRIVATE}/inputs"
# These belong to the machine, whatever is checked out.
DOWNLOADS = f"{PRIVATE}/models"  # from an MLflow server
SPLIT_MEMORY, TRUSTED_CODE = f"{PRIVATE}/splits", f"{PRIVATE}/trusted"

LINKED_SOURCE, LINKED_MODELS = "data/linked/source", "data/linked/models"
EXTRACT, COHORT, CONCEPTS, FEATURES = (f"data/{name}" for name in ("extract", "cohort", "concepts", "features"))
VARIANTS, FEATURE_PLAN = "results/plan/variants.json", "results/plan/features.json"
VALIDATION, EVALUATION = "results/validation.json", "results/evaluation.json"
VALIDATION_PROJECT = "results/validation"
TRIALS, EXPLANATION, REPORT = "results/trials", "results/explanation", "results/report"
CURVES, SELECTION, PROMOTED = "results/curves.csv", "results/registered.json", "results/promoted"
CASE_STUDIES = "results/case-studies.restricted.html"  # never an output of DVC, never logged


class KnowledgeSettings(Settings):
    articles: Path | None = None  # JSON lines, or KSI's `wikipedia_knowledge`


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Workspace:
        if workspace := cls.find(folder):
            return workspace
        raise IcdlabError(f"{folder.resolve()} is not in a workspace; `cd` to one, or make one with `icdlab init`")

    @classmethod
    def find(cls, folder: Path) -> Workspace | None:
        roots = (folder.resolve(), *folder.resolve().parents)
        return next((cls(root) for root in roots if (root / PARAMS).is_file() and (root / PIPELINE).is_file()), None)

    @property
    def home(self) -> Path:
        """The real workspace, even from one of `dvc exp run`'s temporary copies. The stores are there."""
        real = Path(os.environ.get("DVC_ROOT", self.root)).resolve()
        return real if real / ".dvc" in self.root.parents else self.root

    @property
    def is_temporary(self) -> bool:
        """An experiment's copy, which may add to the stores and must change nothing else."""
        return self.home != self.root

    @property
    def store(self) -> Store:
        return Store(self.section("resources", ResourceSettings).store)

    @property
    def tracker(self) -> Tracker:
        settings = self.section("tracking", TrackingSettings)
        return Tracker(self.home, settings.name, settings.uri)

    @property
    def split_memory(self) -> SplitMemory:
        return SplitMemory(self.home / SPLIT_MEMORY, shuffles_first=self.params["format"] == 1)

    def __truediv__(self, place: str) -> Path:
        return self.root / place

    def tracked(self, file: str) -> Path:
        """A file of the user's that git keeps. An experiment's copy lacks a new one, which is then the workspace's."""
        return self / file if (self / file).exists() else self.home / file

    @cached_property
    def params(self) -> dict[str, Any]:
        try:
            params = yaml.load(read_text(self / PARAMS), yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise IcdlabError(f"{PARAMS}, line {line}: {error.problem}") from None
        if not isinstance(params, dict) or not isinstance(params.get("format"), int):
            raise IcdlabError(f"{PARAMS} has no `format`; `icdlab init` writes a valid one")
        if params["format"] > FORMAT:
            raise IcdlabError(
                f"{PARAMS} is in format {params['format']}, and this icdlab reads up to {FORMAT}; upgrade icdlab"
            )
        return params

    def written[S: Settings](self, name: str, kind: type[S]) -> S:
        """A section with its paths as they are written, and so the same in every clone."""
        return parse(kind, self.params.get(name), f"{PARAMS}: {name}")

    def section[S: Settings](self, name: str, kind: type[S]) -> S:
        """Relative paths in it count from the workspace."""
        return self._anchored(self.written(name, kind))

    def _anchored(self, value: Any) -> Any:
        if isinstance(value, Settings):
            return value.model_copy(update={key: self._anchored(item) for key, item in value})
        if isinstance(value, tuple):
            return tuple(map(self._anchored, value))
        return self.home / value.expanduser() if isinstance(value, Path) else value
