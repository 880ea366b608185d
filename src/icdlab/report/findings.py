"""Everything that the report draws on."""

from dataclasses import dataclass

from icdlab.concepts.annotation import ConceptRecord
from icdlab.data.corpus import Corpus
from icdlab.data.validation.results import CheckResult
from icdlab.evaluation.deployment import Deployment
from icdlab.evaluation.results import Evaluation, VariantResult
from icdlab.evaluation.trials import Trial
from icdlab.explain.results import Explanation, Interpretability
from icdlab.features.articles import Coverage, Topic


@dataclass(frozen=True)
class Findings:
    preset: str
    corpus: Corpus
    trials: list[Trial]
    evaluation: Evaluation
    explanation: Explanation
    validation: list[CheckResult]
    concepts: ConceptRecord
    topics: list[Topic]
    coverage: Coverage | None

    @property
    def metric(self) -> str:
        return self.evaluation.metric

    @property
    def models(self) -> dict[str, VariantResult]:
        return self.evaluation.ranked

    def deployment_of(self, trial: Trial) -> dict[str, Deployment]:
        """By its name. Only a variant's best seed has one."""
        is_best = self.explanation.models[trial.variant].seed == trial.seed
        return {trial.name: self.evaluation.models[trial.variant].best_seed} if is_best else {}

    @property
    def interpretability(self) -> dict[str, Interpretability]:
        """In the order of `models`."""
        return {name: self.explanation.models[name] for name in self.models}

    @property
    def data(self) -> str:
        return f"{self.preset}, {self.corpus.record.sensitivity} data"
