"""Ledger, icdlab's own model: the explanation is the prediction.

A concept is a phrase. Each mention of it that counts for a code adds to that code's logit, as `equation.py` says. A
negated, hypothetical or family mention does not count for the condition's own codes. Fitting has three steps:

1. `learning` builds a vocabulary and its statistics from all folds but one, and reads that one.
2. `meta_fit` learns from those readings what such statistics are worth. So does the judge of near matches.
3. A vocabulary is built from all the notes, and the meta-model gives its links their weights.
"""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.scores import Scores
from icdlab.features.given import FileSpec
from icdlab.features.glossary import GlossarySpec, read_glossary
from icdlab.features.spec import FeatureSpec
from icdlab.files.hashing import versions
from icdlab.models.base import TrainingData
from icdlab.models.ledger.coded_notes import CodedNotes, Marks
from icdlab.models.ledger.folds import HeldOut, divide, with_judges
from icdlab.models.ledger.learning import Learned, learn
from icdlab.models.ledger.meta_model import MetaModel
from icdlab.models.ledger.model import LedgerModel
from icdlab.models.ledger.names import Names
from icdlab.models.ledger.notes import Notes
from icdlab.models.ledger.parameters import Parameters
from icdlab.models.ledger.qualifiers import ENGLISH
from icdlab.models.starter.recipe import Starter
from icdlab.models.starter.taught import Habits, TaughtModel
from icdlab.models.starting import Continuable
from icdlab.text.language import language_hash
from icdlab.training.session import Session

STRONG_LINK = 2.0  # in log-odds, of weight and lead together


class Ledger(Continuable):
    seeded: ClassVar[bool] = False
    uses_spans: ClassVar[bool] = True

    vocabulary: Path | None = None  # a table of `term,code` to add; a term without a code is struck out
    near_matches: bool = False  # with `cohort.score_all_codes`, they also reach codes that train lacks
    encoder: str | None = None  # a sentence encoder; it turns on near matches, which then also go by meaning
    fit_on_validation: bool = False  # its validation scores then come out of fold
    folds: int = Field(5, ge=2)
    steps: int = Field(400, ge=20)
    penalty: float = Field(2.0, gt=0)  # of the regression on mined phrases
    min_patients: int = Field(3, ge=2)
    starter: Starter | None = None  # to start from, with these settings

    @property
    def matches_near(self) -> bool:
        return self.near_matches or self.encoder is not None

    def features(self) -> dict[str, FeatureSpec]:
        own: dict[str, FeatureSpec] = {"vocabulary": FileSpec(path=self.vocabulary)} if self.vocabulary else {}
        own |= {"glossary": GlossarySpec(encoder=self.encoder)} if self.encoder else {}
        return own | self.start_features() | (self.starter.features() if self.starter else {})

    def text_tools(self, corpus: Corpus) -> dict[str, str]:
        languages = [corpus.record.language, *([ENGLISH] if self.matches_near else [])]
        own = versions("pystemmer", *corpus.system.libraries) | {name: language_hash(name) for name in languages}
        return own | (self.starter.text_tools(corpus) if self.starter else {})

    def fit(self, data: TrainingData, session: Session) -> LedgerModel | TaughtModel:
        if self.starter is None:
            return self._fit_alone(data, session)
        corpus, starter, rows = data.corpus, self.starter.fit(data, session), data.corpus.rows("train")
        habits = Habits.of(starter, corpus.texts(rows), [corpus.codes[row] for row in rows])
        habits = habits.replace(learned=[code for code in habits.learned if code in corpus.labels])
        alone = self.model_copy(update={"fit_on_validation": False})
        return TaughtModel(starter, habits, alone._fit_alone(data, session) if habits.learned else None)

    def _fit_alone(self, data: TrainingData, session: Session) -> LedgerModel:
        from icdlab.models.ledger.meta_fit import fit_meta_model, read_folds  # only this needs torch

        corpus = data.corpus
        rows = np.flatnonzero(np.isin(corpus.splits, ["train", "val"] if self.fit_on_validation else ["train"]))
        coded = self._coded_notes(data, rows, session.cores)
        is_val, everyone = corpus.splits[rows] == "val", np.arange(len(rows))

        def learn_without(notes: np.ndarray) -> Learned:
            return learn(coded, np.setdiff1d(everyone, notes), self.matches_near, self.penalty)

        parts = [HeldOut(learn_without(notes), notes) for notes in divide(coded.patients, self.folds, is_val.any())]
        learned = learn_without(everyone[:0])
        if self.matches_near:
            parts, judge = with_judges(parts, coded, is_val, session.cores)
            learned = learned.judged_by(judge)
        of_train = [fold for part in parts for fold in read_folds(part.learned, coded, part.notes[~is_val[part.notes]])]
        held_out = [HeldOut(part.learned, own) for part in parts if len(own := part.notes[is_val[part.notes]])]
        of_val = [fold for part in held_out for fold in read_folds(part.learned, coded, part.notes)]
        model = _model(learned, fit_meta_model(of_train + of_val, self.steps), coded)
        if held_out:
            model.out_of_fold = _out_of_fold(held_out, fit_meta_model(of_train, self.steps), coded)
        return model

    def load(self, folder: Path) -> LedgerModel | TaughtModel:
        return TaughtModel.load(folder) if self.starter else LedgerModel(Parameters.load(folder))

    def _coded_notes(self, data: TrainingData, rows: np.ndarray, cores: int) -> CodedNotes:
        corpus, edits = data.corpus, self.vocabulary and data.features["vocabulary"] / self.vocabulary.name
        gold, beyond_labels = [corpus.codes[row] for row in rows], corpus.record.score_all_codes
        seen = corpus.labels + (sorted(set().union(*gold).difference(corpus.labels)) if beyond_labels else [])
        glossary = read_glossary(data.features["glossary"]) if self.encoder else {}
        unseen = beyond_labels and self.matches_near
        names = Names.collect(corpus, rows, seen, unseen, edits, cores, self._inherited(data), glossary)
        notes = Notes.read(corpus.texts(rows), corpus.record.language, cores)
        return CodedNotes(
            notes=notes,
            targets=indicator(gold, names.codes),
            marks=Marks.of(corpus, rows, notes, names.codes),
            labels=len(corpus.labels),
            patients=corpus.patients[rows],
            names=names,
            min_patients=corpus.min_patients(self.min_patients),
            restricted=corpus.record.sensitivity == "restricted",
        )

    def _inherited(self, data: TrainingData) -> list[tuple[str, str]]:
        """The phrases that spoke strongly for a code in the model that this one starts from, each with that code."""
        earlier = self.earlier_model(data)
        ledger = earlier.learned if isinstance(earlier, TaughtModel) else earlier
        if not isinstance(ledger, LedgerModel):
            return []
        own, vocabulary = ledger.parameters, ledger.parameters.vocabulary
        links = zip(vocabulary.link_concepts, vocabulary.link_codes, own.weights.sum(axis=1), strict=True)
        return [
            (vocabulary.phrases[concept].name, own.codes[code]) for concept, code, lift in links if lift >= STRONG_LINK
        ]


def _model(learned: Learned, meta_model: MetaModel, coded: CodedNotes) -> LedgerModel:
    return LedgerModel(Parameters.weigh(learned, meta_model, coded.names.codes, coded.labels))


def _out_of_fold(held_out: list[HeldOut], blind: MetaModel, coded: CodedNotes) -> Scores:
    """Each validation note by a vocabulary without it, and by a judge and a meta-model without any of them."""
    parts = []
    for part in held_out:
        model = _model(part.learned, blind, coded)
        parts.append(model.probabilities(model.weigh_notes(coded.notes.take(part.notes))))
    scores, order = Scores.stack(parts), np.argsort(np.concatenate([part.notes for part in held_out]))
    return Scores(scores.codes, scores.matrix[order])
