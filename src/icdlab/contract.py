"""What every model must do. The tests hold icdlab's own models to this, and `icdlab check` a user's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from icdlab.coder import Coder
from icdlab.errors import IcdlabError
from icdlab.evaluation.metrics import Scorer
from icdlab.explain.evidence import Words
from icdlab.models.base import Model, Recipe, TrainingData
from icdlab.models.manifest import Manifest
from icdlab.models.own import OwnCode
from icdlab.models.recipes import recipe
from icdlab.models.saved import OWN_CODE, SavedModel
from icdlab.settings import merge
from icdlab.training.session import Session

LEAST_AUC = 0.75
TOLERANCE = 2e-5  # of a probability, in fp32
BRIEF = {"training": {"epochs": 1, "batch_size": 64}, "max_tokens": 64}


@dataclass
class Candidate:
    """A recipe, a small cohort of invented notes, and a folder to write in."""

    name: str
    recipe: Recipe
    own_code: OwnCode | None
    data: TrainingData
    folder: Path

    @cached_property
    def model(self) -> Model:
        return self.recipe.fit(self.data, Session())

    @cached_property
    def texts(self) -> list[str]:
        return list(self.data.corpus.texts(self.data.corpus.rows("test")))

    @property
    def saved(self) -> SavedModel:
        settings = self.recipe.model_dump(mode="json")
        manifest = Manifest.of(self.data.corpus.record, model=self.name, settings=settings, threshold=0.4)
        return SavedModel(manifest, self.model, self.own_code)


def learns_a_small_set(candidate: Candidate) -> None:
    corpus = candidate.data.corpus
    scores = candidate.model.predict(list(corpus.texts(corpus.rows("train")))).over(corpus.labels)
    auc = Scorer(corpus.targets[corpus.rows("train")].toarray(), scores).point(names=["macro_auc"])["macro_auc"]
    _require(auc > LEAST_AUC, f"its macro-AUC on its own training notes is {auc:.2f}, and not above {LEAST_AUC}")


def scores_a_note_the_same_alone_and_in_a_batch(candidate: Candidate) -> None:
    notes, model = candidate.texts, candidate.model
    texts = ["", "gout", "___ 12", notes[0], notes[1][:300], notes[2] + notes[3][:90]]
    alone = np.vstack([model.predict([text]).over(model.labels) for text in texts])
    _require(bool(((alone >= 0) & (alone <= 1)).all()), "a probability is not between 0 and 1")
    _require_close(model.predict(texts).over(model.labels), alone, TOLERANCE, "padding or other notes reach its scores")


def gives_the_same_probabilities_when_reloaded(candidate: Candidate) -> None:
    folder = candidate.folder / "model"
    candidate.saved.save(folder)
    files = [file for file in folder.rglob("*") if file.is_file() and file.name != OWN_CODE]
    _require({file.suffix for file in files} <= {".json", ".safetensors"}, "it saves more than JSON and safetensors")
    texts = [file.read_text(encoding="utf-8") for file in files if file.suffix == ".json"]
    _require(not any("icdlab." in text for text in texts), "it saves an import path")
    reloaded = SavedModel.load(folder, lambda code: True).model.predict(candidate.texts)
    _require_close(reloaded.matrix, candidate.model.predict(candidate.texts).matrix, 1e-6, "something is not saved")


def gives_the_same_model_for_the_same_seed(candidate: Candidate) -> None:
    settings = candidate.recipe.model_dump(mode="json")
    changes = BRIEF if BRIEF.keys() <= settings.keys() else {}
    brief = recipe(candidate.name, merge(settings, changes), code=candidate.own_code)
    first, again, other = (
        brief.fit(candidate.data, Session(seed)).predict(candidate.texts[:4]).matrix for seed in (1, 1, 2)
    )
    _require(np.array_equal(first, again), "two fits with one seed differ; draw all chance from `session.seed`")
    _require(np.array_equal(first, other) != brief.seeded, f"`seeded` is {brief.seeded}, but other seeds say otherwise")


def quotes_the_note_and_never_a_mask(candidate: Candidate) -> None:
    text = "🙂 İ [**Known lastname 12**]\r\n" + candidate.texts[0].replace("\n", "\r\n")
    model, found = candidate.model, []
    for method in model.methods:
        for attribution in model.attribute(text, model.labels, method):
            spans = Words(text).evidence(attribution)
            weights = [span.weight for span in spans]
            _require(weights == sorted(weights, reverse=True), "its evidence is not strongest first")
            found += spans
    _require(bool(found), "it finds no evidence for any code")
    _require(all(text[span.start : span.end] == span.text for span in found), "its offsets are not the note's")
    _require(not any("___" in span.text or "lastname" in span.text for span in found), "it quotes a mask")
    results = Coder(candidate.saved).predict(["", "___"], top=2)
    _require(not any(code.evidence for result in results for code in result.codes), "it quotes an empty note")


def explains_without_changing_a_score(candidate: Candidate) -> None:
    coder, texts = Coder(candidate.saved), [candidate.texts[0][:200], *candidate.texts[1:4]]
    for text, plain, explained in zip(texts, coder.predict(texts, 2, False), coder.predict(texts, 2), strict=True):
        scores = ({code.code: code.probability for code in result.codes} for result in (plain, explained))
        _require_same(*scores, tolerance=TOLERANCE, cause="asking for evidence changes its scores")
        spans = (result.codes[0].evidence for result in (explained, coder.predict(text, 2)[0]))
        weights = ({span.start: span.weight for span in own} for own in spans)
        _require_same(*weights, tolerance=1e-4, cause="its evidence depends on the other notes of the batch")


def changes_only_when_something_is_masked(candidate: Candidate) -> None:
    model, text = candidate.model, candidate.texts[0]
    same, blank = model.predict_masked(text, [np.empty((0, 2), int), np.array([[0, len(text)]])]).over(model.labels)
    _require_close(same, model.predict([text]).over(model.labels)[0], TOLERANCE, "masking nothing changes its scores")
    _require(np.abs(same - blank).max() > 1e-3, "masking the whole note changes nothing")


CHECKS: tuple[Callable[[Candidate], None], ...] = (
    learns_a_small_set,
    scores_a_note_the_same_alone_and_in_a_batch,
    gives_the_same_probabilities_when_reloaded,
    gives_the_same_model_for_the_same_seed,
    quotes_the_note_and_never_a_mask,
    explains_without_changing_a_score,
    changes_only_when_something_is_masked,
)


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise IcdlabError(cause)


def _require_close(ours: np.ndarray, expected: np.ndarray, tolerance: float, cause: str) -> None:
    _require(ours.shape == expected.shape, cause)
    gap = float(np.abs(ours - expected).max(initial=0))
    _require(gap <= tolerance, f"{cause} (by {gap:.2g})")


def _require_same(ours: dict, expected: dict, *, tolerance: float, cause: str) -> None:
    _require(ours.keys() == expected.keys(), cause)
    _require_close(np.array([ours[key] for key in expected]), np.array(list(expected.values())), tolerance, cause)
