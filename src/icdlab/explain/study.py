"""All measures of interpretability, for each model of a sweep."""

from collections.abc import Callable
from typing import Any

import numpy as np

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus, indicator
from icdlab.evaluation.bootstrap import interval
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import measure, split_scorer
from icdlab.evaluation.trials import Trial
from icdlab.explain.concept_metrics import TopConcepts, measure_concepts
from icdlab.explain.evidence import Words
from icdlab.explain.faithfulness import measure_faithfulness
from icdlab.explain.intervention import mask_concepts
from icdlab.explain.plausibility import measure_plausibility
from icdlab.explain.settings import ExplainSettings
from icdlab.explain.subject import Subject
from icdlab.models.base import Model
from icdlab.models.saved import SavedModel
from icdlab.models.table import recipe_class

TRAINING_SAMPLE = 10_000  # notes for the TopC of a model that has concepts of its own
EVIDENCE_SAMPLE = 300
CODES_PER_CASE = 2


def explain_sweep(
    corpus: Corpus, concepts: Concepts, trials: list[Trial], settings: ExplainSettings, say: Callable[[str], None]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The measures by variant, and case studies as rows and offsets."""
    texts = list(corpus.texts(corpus.rows("test")))
    measures, cases = {}, _choose_cases(corpus, texts, settings)
    for trial in trials:
        say(f"Explaining {trial.name}")
        model = SavedModel.load(trial.folder / "model").model
        subject = Subject(
            corpus, texts, model, Scores.load(trial.folder, "test"), trial.record["threshold"], settings.seed
        )
        shared = concepts if recipe_class(trial.model).uses_concepts else None
        measures[trial.variant] = {
            "seed": trial.seed,
            "faithfulness": measure_faithfulness(subject, settings.pairs, settings.words),
            "plausibility": measure_plausibility(subject, settings.span_notes),
            "rounding": _rounding(subject),
            "evidence_rate": _evidence_rate(subject, min(EVIDENCE_SAMPLE, settings.notes)),
        } | _concept_measures(subject, shared, settings)
        for case in cases:
            case["models"][trial.variant] = _show(subject, case["note"], case["code"])
    return measures, cases


def _concept_measures(subject: Subject, shared: Concepts | None, settings: ExplainSettings) -> dict[str, Any]:
    corpus, model = subject.corpus, subject.model
    if not settings.notes or model.concept_scores(subject.texts[:1], []) is None:
        return {}
    notes, train = np.sort(subject.sample(len(subject.rows), settings.notes)), corpus.rows("train")
    if shared:
        top = TopConcepts.fit(shared.names, shared.affirmed[train], corpus.targets[train])
        affirmed = Scores(shared.names, shared.affirmed[subject.rows[notes]].toarray().astype(np.float32))
    else:
        train = np.sort(train[subject.sample(len(train), TRAINING_SAMPLE)])
        found = [_affirmed(model, text) for text in corpus.texts(train)]
        names = sorted(set().union(*found))
        if not names:
            return {}
        top = TopConcepts.fit(names, indicator(found, names), corpus.targets[train])
        tested = indicator([_affirmed(model, subject.texts[note]) for note in notes], top.names)
        affirmed = Scores(top.names, tested.toarray().astype(np.float32))
    return {
        "top_concepts": {code: top.of(label) for label, code in enumerate(corpus.labels)},
        "concepts": measure_concepts(subject, top, notes, affirmed),
        "masking": mask_concepts(subject, top, settings.masking_pairs),
    }


def _rounding(subject: Subject) -> dict[str, Any] | None:
    """What is lost when concept scores are rounded to 0 or 1: little, if they carry no hidden signal."""
    rounded = subject.model.predict_rounded(subject.texts)
    if rounded is None:
        return None
    weights, names = subject.weights(range(len(subject.texts))), ["micro_f1_tuned", "map"]
    exact, coarse = (
        measure(split_scorer(subject.corpus, "test", s), weights, subject.threshold, names)
        for s in (subject.scores, rounded)
    )
    return {name: interval(coarse[name] - exact[name]).as_json() for name in names}


def _affirmed(model: Model, text: str) -> list[str]:
    return [mention.concept for mention in model.mentions(text) if mention.assertion == "affirmed"]


def _evidence_rate(subject: Subject, size: int) -> dict[str, float]:
    """Per code, the share of its notes in which the model finds any evidence. Gradients would cost too much."""
    found: dict[str, list[bool]] = {}
    method, labels = subject.model.methods[0], subject.corpus.labels
    for note in subject.sample(len(subject.rows), 0 if "gradient" in method else size):
        words, codes = (Words(subject.texts[note]), [labels[label] for label in np.flatnonzero(subject.gold[note])])
        for code, attribution in zip(codes, subject.attribute(words, codes, method), strict=True):
            found.setdefault(code, []).append(bool(words.evidence(attribution)))
    return {code: float(np.mean(values)) for code, values in found.items()}


def _choose_cases(corpus: Corpus, texts: list[str], settings: ExplainSettings) -> list[dict[str, Any]]:
    """Short notes with several codes, chosen without a look at any model."""
    rows, targets = corpus.rows("test"), corpus.targets[corpus.rows("test")]
    order = np.lexsort(([len(text) for text in texts], -np.minimum(targets.sum(axis=1), 3)))
    return [
        {"note": int(note), "row": int(rows[note]), "code": corpus.labels[label], "models": {}}
        for note in order[: settings.cases]
        for label in np.sort(targets[[note]].indices)[:CODES_PER_CASE]
    ]


def _show(subject: Subject, note: int, code: str) -> dict[str, Any]:
    words = Words(subject.texts[note])
    spans = {
        method: [(span.start, span.end) for span in words.evidence(subject.attribute(words, [code], method)[0])]
        for method in subject.model.methods
    }
    return {"probability": float(subject.probabilities[note, subject.corpus.labels.index(code)]), "spans": spans}
