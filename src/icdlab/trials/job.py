"""A trial as a worker receives it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.trials import Trial
from icdlab.models.base import Model, TrainingData
from icdlab.training.session import Session
from icdlab.trials.key import TrialKey
from icdlab.trials.plan import Variant
from icdlab.trials.provenance import Provenance

NOTES_AT_ONCE = 4096


@dataclass(frozen=True)
class Job:
    """Its folders are in the store, and each is named by a hash of its content."""

    variant: Variant
    declared: TrialKey
    corpus: Path
    concepts: Path | None
    features: dict[str, Path]
    provenance: Provenance | None = None

    @property
    def key(self) -> str:
        return self.declared.hash

    @property
    def seed(self) -> int:
        return self.declared.seed

    @property
    def name(self) -> str:
        return self.trial.name

    @property
    def trial(self) -> Trial:
        """As a sweep lists it."""
        return Trial(
            variant=self.variant.name,
            model=self.variant.model,
            parent=self.variant.parent,
            seed=self.seed,
            seeded=self.variant.recipe.seeded,
            key=self.key,
            error=None,
        )

    @property
    def inputs(self) -> list[Path]:
        return [folder for folder in (self.corpus, self.concepts, *self.features.values()) if folder]

    @property
    def data(self) -> TrainingData:
        """Only what its key covers."""
        return TrainingData(Corpus(self.corpus, self.variant.recipe.uses_spans), self.features, self.concepts)

    def fit(self, session: Session) -> tuple[Model, Scores]:
        """The model and its validation scores."""
        data = self.data
        model = self.variant.recipe.fit(data, session)
        return model, model.out_of_fold or predict_split(model, data.corpus, "val")


def predict_split(model: Model, corpus: Corpus, split: str) -> Scores:
    rows = corpus.rows(split)
    parts = np.split(rows, range(NOTES_AT_ONCE, len(rows), NOTES_AT_ONCE))
    scores = Scores.stack([model.predict(list(corpus.texts(part))) for part in parts])
    if not np.isfinite(scores.matrix).all():
        raise IcdlabError("training diverged: some probabilities are not finite")
    return scores
