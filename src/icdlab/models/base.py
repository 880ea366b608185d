"""What every model offers. A `Recipe` is a model's settings; fitting it gives a `Model`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from icdlab.concepts.annotation import Concepts
from icdlab.concepts.mentions import Mention
from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import Scores
from icdlab.features.spec import FeatureSpec
from icdlab.settings import Settings
from icdlab.text.assertions import Assertion
from icdlab.training.session import Session


@dataclass(frozen=True)
class TrainingData:
    corpus: Corpus
    features: Mapping[str, Path] = field(default_factory=dict)
    concept_folder: Path | None = None

    @cached_property
    def concepts(self) -> Concepts:
        if self.concept_folder is None:
            raise IcdlabError("a recipe that reads concepts must set `uses_concepts`")
        concepts = Concepts.load(self.concept_folder)
        if not concepts.names:
            raise IcdlabError("no concept reaches concepts.min_prevalence; lower it, or set concepts.vocabulary")
        return concepts


@dataclass(frozen=True)
class Attribution:
    """How much stretches of one note speak for one code."""

    spans: np.ndarray  # n x 2, in characters
    weights: np.ndarray  # n
    concepts: Sequence[str] | None = None  # given if the spans are mentions; otherwise they are tokens
    assertions: Sequence[Assertion] | None = None  # given by a model that has read them itself


@dataclass(frozen=True)
class Examination:
    """One of several notes, with its scores and the means to attribute them."""

    place: int
    codes: list[str]
    probabilities: np.ndarray
    attribute: Callable[[Sequence[str]], list[Attribution]]


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The concatenation of `range(start, start + count)` for each pair."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def covered(spans: np.ndarray, length: int) -> np.ndarray:
    """For each character of a text, whether any span holds it."""
    steps = np.bincount(spans[:, 0], minlength=length + 1) - np.bincount(spans[:, 1], minlength=length + 1)
    return np.cumsum(steps[:length]) > 0


class Model(ABC):
    labels: list[str]
    methods: tuple[str, ...]  # of attribution; the first is the default
    computation = ""  # the precision and the attention kernel, which a trial records
    curve: Sequence[dict[str, float]] = ()  # a point per epoch of the fit that made this object
    still_improving = False  # on validation, when its epochs ran out
    least_threshold = 0.0  # below which it would assign codes that nothing in the note speaks for
    usual_threshold: float | None = None  # which holds if there are too few validation notes to tune a better one
    # Set by a model that was fitted on the validation notes too, and so must score them out of fold.
    out_of_fold: Scores | None = None

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Scores: ...

    @abstractmethod
    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def examine(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        """In any order. A model overrides this if scores and attributions can share their work."""
        return self.examine_lazily(texts, method)

    def examine_lazily(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        """Nothing is done towards an attribution until it is asked for."""
        scores = self.predict(texts)
        for place, text in enumerate(texts):
            yield Examination(place, scores.codes, scores.matrix[place], partial(self.attribute, text, method=method))

    def predict_masked(self, text: str, masks: Sequence[np.ndarray]) -> Scores:
        """A row for each set of spans (n x 2), with those characters hidden."""
        points = np.frombuffer(text.encode("utf-32-le"), "<u4")
        masked = (np.where(covered(spans, len(text)), ord("_"), points) for spans in masks)
        return self.predict([variant.tobytes().decode("utf-32-le") for variant in masked])

    def characters_read(self, text: str) -> int:
        """Less than the note's length if it is longer than the model's context."""
        return len(text)

    def mentions(self, text: str) -> list[Mention]:
        """Of the model's own concepts, if it has any."""
        return []

    def concept_scores(self, texts: Sequence[str], wanted: Sequence[str]) -> Scores | None:
        """How surely each note holds each wanted concept, for models with concepts."""
        return None

    def predict_rounded(self, texts: Sequence[str]) -> Scores | None:
        """With concept scores rounded to 0 or 1, for a model that promises to lose little by it."""
        return None

    def sensitivities(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """For models with concepts, the norm of each logit's gradient at named surfaces: notes x labels."""
        return {}


class Recipe(Settings):
    seeded: ClassVar[bool] = True  # False if every seed gives the same model, which then trains once
    uses_concepts: ClassVar[bool] = False
    uses_spans: ClassVar[bool] = False  # the coders' evidence
    uses_gpu: ClassVar[bool] = False

    def features(self) -> dict[str, FeatureSpec]:
        return {}

    def text_tools(self, corpus: Corpus) -> dict[str, str]:
        """Versions of whatever, besides its features, decides what text becomes. They are part of a trial's key."""
        return {}

    def gpu_memory(self, data: TrainingData) -> float:
        """About how many bytes a trial needs, if it uses a GPU. Unless a recipe knows, it has a card to itself."""
        return math.inf

    def effort(self) -> float:
        """Roughly, in epochs of a small word model. The longest trials start first."""
        return 10

    @abstractmethod
    def fit(self, data: TrainingData, session: Session) -> Model: ...

    @abstractmethod
    def load(self, folder: Path) -> Model: ...
