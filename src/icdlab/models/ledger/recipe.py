"""Ledger, icdlab's own model: the explanation is the prediction.

    logit(code) = bias(code) + sum over the note's concepts of score(concept) x weight(concept, code)

A concept is a phrase. Its score, from 0 to 1, says how far the note affirms it, and is the same for
every code. Its weights may be negative. Fitting has three steps:

1. `learning` builds a vocabulary and its statistics from all folds but one, and reads that one.
2. `meta_fit` learns from those readings what such statistics are worth.
3. A vocabulary is built from all the notes, and the meta-model gives its links their weights.
"""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.scores import Scores
from icdlab.features.given import FileSpec
from icdlab.features.spec import FeatureSpec
from icdlab.files.hashing import versions
from icdlab.models.base import Recipe, TrainingData
from icdlab.models.ledger.learning import CodedNotes, Learned, learn
from icdlab.models.ledger.model import LedgerModel
from icdlab.models.ledger.names import OFFICIAL_LANGUAGE, Names
from icdlab.models.ledger.notes import PLACES, Notes
from icdlab.models.ledger.phrases import KINDS, factor
from icdlab.text.language import language_hash
from icdlab.training.session import Session

ENOUGH_HELD_OUT = 4000  # notes; once the meta-model has that many, further folds are skipped
MENTION_STRENGTH, OPENING_STRENGTH = 0.6, 0.95  # in the regression, before the meta-model has learned its own


class Ledger(Recipe):
    seeded: ClassVar[bool] = False
    uses_spans: ClassVar[bool] = True

    vocabulary: Path | None = None  # a table of `term,code` to add; a term without a code is struck out
    near_matches: bool = False  # with `cohort.score_all_codes`, they also reach codes that train lacks
    fit_on_validation: bool = False  # its validation scores then come out of fold
    folds: int = Field(5, ge=2)
    steps: int = Field(400, ge=20)
    penalty: float = Field(2.0, gt=0)  # of the regression on mined phrases
    min_patients: int = Field(3, ge=2)

    def features(self) -> dict[str, FeatureSpec]:
        return {"vocabulary": FileSpec(path=self.vocabulary)} if self.vocabulary else {}

    def text_tools(self, corpus: Corpus) -> dict[str, str]:
        languages = [corpus.record.language, *([OFFICIAL_LANGUAGE] if self.near_matches else [])]
        return versions("pystemmer", *corpus.system.libraries) | {name: language_hash(name) for name in languages}

    def fit(self, data: TrainingData, session: Session) -> LedgerModel:
        from icdlab.models.ledger.meta_fit import Fold, fit_meta_model, read_folds  # only this needs torch

        corpus, language = data.corpus, data.corpus.record.language
        rows = np.flatnonzero(np.isin(corpus.splits, ["train", "val"] if self.fit_on_validation else ["train"]))
        coded = self._coded_notes(
            corpus, rows, self.vocabulary and data.features["vocabulary"] / self.vocabulary.name, session.cores
        )
        is_val, everyone = corpus.splits[rows] == "val", np.arange(len(rows))
        patient = np.unique(coded.patients, return_inverse=True)[1]
        count = self.folds if is_val.any() else max(self.folds, len(rows) // ENOUGH_HELD_OUT)
        fold_of = np.random.default_rng(0).permutation(patient.max() + 1)[patient] % count

        of_train, of_val, held_out = list[Fold](), list[Fold](), list[tuple[Learned, np.ndarray]]()
        for fold in range(count):
            if not is_val.any() and (fold_of < fold).sum() >= ENOUGH_HELD_OUT * 0.9:
                break
            learned = self._learn(coded, everyone[fold_of != fold])
            of_train += read_folds(learned, coded, everyone[(fold_of == fold) & ~is_val])
            if len(own := everyone[(fold_of == fold) & is_val]):
                of_val += read_folds(learned, coded, own)
                held_out.append((learned, own))
        meta_model = fit_meta_model(of_train + of_val, self.steps)
        model = LedgerModel.weigh(self._learn(coded, everyone), meta_model, coded.names.codes, coded.labels, language)
        if held_out:  # by a vocabulary without the note, and a meta-model without any validation note
            blind = fit_meta_model(of_train, self.steps)
            judges = (
                LedgerModel.weigh(learned, blind, coded.names.codes, coded.labels, language) for learned, _ in held_out
            )
            scores = Scores.stack(
                [
                    j.probabilities(j.weigh_notes(coded.notes.take(own)))
                    for j, (_, own) in zip(judges, held_out, strict=True)
                ]
            )
            order = np.argsort(np.concatenate([own for _, own in held_out]))
            model.out_of_fold = Scores(scores.codes, scores.matrix[order])
        return model

    def load(self, folder: Path) -> LedgerModel:
        return LedgerModel.load(folder)

    def _coded_notes(self, corpus: Corpus, rows: np.ndarray, edits: Path | None, cores: int) -> CodedNotes:
        gold, beyond_labels = [corpus.codes[row] for row in rows], corpus.record.score_all_codes
        seen = corpus.labels + (sorted(set().union(*gold).difference(corpus.labels)) if beyond_labels else [])
        names = Names.collect(corpus, rows, seen, beyond_labels and self.near_matches, edits, cores)
        notes = Notes.read(corpus.texts(rows), corpus.record.language, cores)
        least = corpus.min_patients(self.min_patients)
        restricted = corpus.record.sensitivity == "restricted"
        targets = indicator(gold, names.codes)
        return CodedNotes(notes, targets, len(corpus.labels), corpus.patients[rows], names, least, restricted)

    def _learn(self, coded: CodedNotes, chosen: np.ndarray) -> Learned:
        opening = factor(np.arange(KINDS), "place") == PLACES.index("opening")
        return learn(
            coded, chosen, np.where(opening, OPENING_STRENGTH, MENTION_STRENGTH), self.near_matches, self.penalty
        )
