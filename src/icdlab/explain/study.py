"""All measures of interpretability, for each model of a sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import inf
from pathlib import Path

import numpy as np

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import difference
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import FIXED_THRESHOLD, measure_run, split_scorer
from icdlab.evaluation.trials import MODEL, Trial
from icdlab.explain.concept_metrics import TopConcepts, measure_concepts
from icdlab.explain.denial import measure_denial
from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.faithfulness import measure_faithfulness
from icdlab.explain.intervention import mask_concepts
from icdlab.explain.plausibility import measure_plausibility
from icdlab.explain.results import CaseEvidence, CaseStudy, Explanation, Interpretability
from icdlab.explain.settings import ExplainSettings
from icdlab.models.base import Model
from icdlab.models.recipes import recipe_class
from icdlab.models.saved import SavedModel, Trust
from icdlab.parallel import spread

TRAINING_SAMPLE = 10_000  # notes for the TopC of a model that has concepts of its own
EVIDENCE_SAMPLE = 300
DENIAL_PAIRS = 200
CODES_PER_CASE = 2
MANY_NOTES = 1000  # of the test split


@dataclass(frozen=True)
class Explainer:
    corpus: Corpus
    concepts: Path
    settings: ExplainSettings
    trusts: Trust

    def explain_sweep(self, trials: list[Trial], cores: int, say: Callable[[str], None]) -> Explanation:
        """Networks use every core by themselves. The other models go side by side, if they have many notes."""
        cases, measures = _choose_cases(self.corpus, self.settings), {}
        networks = [trial for trial in trials if trial.record.curve]
        others = [trial for trial in trials if not trial.record.curve]
        explain, is_long = partial(self._explain, cases), len(self.corpus.rows("test")) >= MANY_NOTES
        found = chain(
            spread(explain, others, min(cores, len(others)), alone_seconds=0 if is_long else inf),
            map(explain, networks),
        )
        for trial, (measured, shown) in zip(others + networks, found, strict=True):
            say(f"Explained {trial.name}")
            measures[trial.variant] = measured
            for case, evidence in zip(cases, shown, strict=True):
                case.models[trial.variant] = evidence
        return Explanation(models=measures, cases=cases)

    def _explain(self, cases: list[CaseStudy], trial: Trial) -> tuple[Interpretability, list[CaseEvidence]]:
        corpus, settings = self.corpus, self.settings
        saved, scores = SavedModel.load(trial.folder / MODEL, self.trusts), Scores.load(trial.folder, "test")
        texts = list(corpus.texts(corpus.rows("test")))
        evaluated = EvaluatedModel(corpus, texts, saved.model, scores, trial.record.threshold, settings.seed)
        is_costly = "gradient" in saved.model.methods[0]
        measured = Interpretability(
            seed=trial.seed,
            faithfulness=measure_faithfulness(evaluated, settings.pairs, settings.words),
            plausibility=measure_plausibility(evaluated, settings.span_notes),
            denial=measure_denial(
                evaluated, settings.pairs if is_costly else min(DENIAL_PAIRS, settings.masking_pairs)
            ),
            notes_with_conflict=_notes_with_conflict(evaluated),
            rounding=_rounding(evaluated),
            evidence_rate=_evidence_rate(evaluated, min(EVIDENCE_SAMPLE, settings.notes)),
        )
        shared = Concepts.load(self.concepts) if recipe_class(trial.model, saved.own_code).uses_concepts else None
        shown = [_show(evaluated, case.note, case.code) for case in cases]
        return _with_concept_measures(measured, evaluated, shared, settings), shown


def _with_concept_measures(
    measured: Interpretability, evaluated: EvaluatedModel, shared: Concepts | None, settings: ExplainSettings
) -> Interpretability:
    corpus, model = evaluated.corpus, evaluated.model
    if not settings.notes or model.concept_scores(evaluated.texts[:1], []) is None:
        return measured
    notes, train = np.sort(evaluated.sample(len(evaluated.rows), settings.notes)), corpus.rows("train")
    if shared:
        top = TopConcepts.fit(shared.names, shared.affirmed[train], corpus.targets[train])
        affirmed = Scores(shared.names, shared.affirmed[evaluated.rows[notes]].toarray().astype(np.float32))
    else:
        train = np.sort(train[evaluated.sample(len(train), TRAINING_SAMPLE)])
        found = [_affirmed(model, text) for text in corpus.texts(train)]
        names = sorted(set().union(*found))
        if not names:
            return measured
        top = TopConcepts.fit(names, indicator(found, names), corpus.targets[train])
        present = indicator([_affirmed(model, evaluated.texts[note]) for note in notes], top.names)
        affirmed = Scores(top.names, present.toarray().astype(np.float32))
    return measured.replace(
        top_concepts={code: top.of(label) for label, code in enumerate(corpus.labels)},
        concepts=measure_concepts(evaluated, top, notes, affirmed),
        masking=mask_concepts(evaluated, top, settings.masking_pairs),
    )


def _rounding(evaluated: EvaluatedModel) -> dict[str, Interval]:
    """What is lost when concept scores are rounded to 0 or 1: little, if they carry no hidden signal."""
    rounded = evaluated.model.predict_rounded(evaluated.texts)
    if rounded is None:
        return {}
    resamples, names = evaluated.resamples(range(len(evaluated.texts))), ["micro_f1_tuned", "map"]
    exact, coarse = (
        measure_run(split_scorer(evaluated.corpus, "test", s), resamples, FIXED_THRESHOLD, evaluated.threshold, names)
        for s in (evaluated.scores, rounded)
    )
    return {name: difference(coarse[name], exact[name]).interval().clipped(-1) for name in names}


def _notes_with_conflict(evaluated: EvaluatedModel) -> int:
    codes, system = np.array(evaluated.scores.codes), evaluated.corpus.system
    return sum(bool(system.conflicts(codes[row > evaluated.threshold].tolist())) for row in evaluated.scores.matrix)


def _affirmed(model: Model, text: str) -> list[str]:
    return [mention.concept for mention in model.mentions(text) if mention.assertion == "affirmed"]


def _evidence_rate(evaluated: EvaluatedModel, size: int) -> dict[str, float]:
    """Per code, the share of its notes in which the model finds any evidence. Gradients would cost too much."""
    found: dict[str, list[bool]] = {}
    method, labels = evaluated.model.methods[0], evaluated.corpus.labels
    for note in evaluated.sample(len(evaluated.rows), 0 if "gradient" in method else size):
        words, codes = (Words(evaluated.texts[note]), [labels[label] for label in np.flatnonzero(evaluated.gold[note])])
        for code, attribution in zip(codes, evaluated.attribute(words, codes, method), strict=True):
            found.setdefault(code, []).append(bool(words.evidence(attribution)))
    return {code: float(np.mean(values)) for code, values in found.items()}


def _choose_cases(corpus: Corpus, settings: ExplainSettings) -> list[CaseStudy]:
    """Short notes with several codes, chosen without a look at any model."""
    rows, targets = corpus.rows("test"), corpus.targets[corpus.rows("test")]
    order = np.lexsort(([len(text) for text in corpus.texts(rows)], -np.minimum(targets.sum(axis=1), 3)))
    return [
        CaseStudy(note=int(note), row=int(rows[note]), code=corpus.labels[label])
        for note in order[: settings.cases]
        for label in np.sort(targets[[note]].indices)[:CODES_PER_CASE]
    ]


def _show(evaluated: EvaluatedModel, note: int, code: str) -> CaseEvidence:
    words = Words(evaluated.texts[note])
    spans = {
        method: [(span.start, span.end) for span in words.evidence(evaluated.attribute(words, [code], method)[0])]
        for method in evaluated.model.methods
    }
    return CaseEvidence(
        probability=float(evaluated.probabilities[note, evaluated.corpus.labels.index(code)]), spans=spans
    )
