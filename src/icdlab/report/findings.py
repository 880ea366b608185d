"""Everything that the report draws on."""

from dataclasses import dataclass
from typing import Any

from icdlab.data.corpus import Corpus
from icdlab.evaluation.trials import Trial


@dataclass(frozen=True)
class Findings:
    preset: str
    corpus: Corpus
    trials: list[Trial]
    evaluation: dict[str, Any]
    explanation: dict[str, Any]
    cases: list[dict[str, Any]]
    validation: list[dict[str, Any]]
    concepts: dict[str, Any]
    topics: list[dict[str, float]]
    coverage: dict[str, Any] | None

    @property
    def metric(self) -> str:
        return str(self.evaluation["metric"])

    @property
    def models(self) -> dict[str, dict[str, Any]]:
        return ranked(self.evaluation)

    @property
    def data(self) -> str:
        return f"{self.preset}, {self.corpus.facts['sensitivity']} data"


def ranked(evaluation: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The models, best first on the primary metric."""
    metric = evaluation["metric"]
    return dict(sorted(evaluation["models"].items(), key=lambda item: -(item[1]["metrics"][metric]["value"] or 0)))
