"""Where things are in a workspace, and reading its `params.yaml` a section at a time."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml

from icdlab.errors import IcdlabError
from icdlab.files.text import read_text
from icdlab.settings import Settings, parse

FORMAT = 1
PARAMS = "params.yaml"
PRIVATE = ".icdlab"
FINGERPRINTS = f"{PRIVATE}/fingerprints"
FILE_HASHES = f"{FINGERPRINTS}/files.json"
DOWNLOADS = f"{PRIVATE}/models"  # from an MLflow server
EXTRACT, COHORT, CONCEPTS, FEATURES = (f"data/{name}" for name in ("extract", "cohort", "concepts", "features"))
VARIANTS, FEATURE_PLAN = "results/plan/variants.json", "results/plan/features.json"
VALIDATION, EVALUATION = "results/validation.json", "results/evaluation.json"
TRIALS, EXPLANATION, REPORT = "results/trials", "results/explanation", "results/report"
CURVES, REGISTERED = "results/curves.csv", "results/registered.json"
CURVE_TEMPLATE = ".dvc/curves.json"
METRICS, DECISIONS = "metrics.json", "champion.json"
CASE_STUDIES = "results/case-studies.restricted.html"  # never an output of DVC, never logged

S = TypeVar("S", bound=Settings)


class KnowledgeSettings(Settings):
    articles: Path | None = None  # JSON lines, or KSI's `wikipedia_knowledge`


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Workspace":
        for root in (folder.resolve(), *folder.resolve().parents):
            if (root / PARAMS).is_file() and (root / "dvc.yaml").is_file():
                return cls(root)
        raise IcdlabError(f"{folder.resolve()} is not in a workspace; `cd` to one, or make one with `icdlab init`")

    @property
    def home(self) -> Path:
        """The real workspace, even from one of `dvc exp run`'s temporary copies. The stores are there."""
        real = Path(os.environ.get("DVC_ROOT", self.root)).resolve()
        return real if real / ".dvc" in self.root.parents else self.root

    def __truediv__(self, place: str) -> Path:
        return self.root / place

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

    def section(self, name: str, kind: type[S]) -> S:
        """Relative paths in it count from the workspace."""
        return self._anchored(parse(kind, self.params.get(name), f"{PARAMS}: {name}"))

    def _anchored(self, value: Any) -> Any:
        if isinstance(value, Settings):
            return value.model_copy(update={key: self._anchored(item) for key, item in value})
        if isinstance(value, tuple):
            return tuple(map(self._anchored, value))
        return self.home / value.expanduser() if isinstance(value, Path) else value
