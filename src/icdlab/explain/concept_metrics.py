"""ShifaMind's section 5.3: TopC, CSTPR, CCR and CIM, and the concept scores' own accuracy.

The paper averages CCR and CIM over "valid pairs" of concept and code. Here those are the pairs of a
code and one of its TopC concepts that occur together in at least one note.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.jackknife import Estimate
from icdlab.evaluation.metrics import Scorer, mean_of_defined, ratio
from icdlab.evaluation.reach import rate_reach
from icdlab.evaluation.scores import Scores, best_of
from icdlab.evaluation.scoring import runs_at
from icdlab.explain.evaluated_model import EvaluatedModel

TOP = 5


@dataclass(frozen=True)
class TopConcepts:
    """Each label's concepts, by Pearson correlation on the training notes."""

    names: list[str]  # every concept that some label has
    columns: np.ndarray  # labels x TOP, into `names`

    @classmethod
    def fit(cls, names: list[str], present: csr_array, targets: csr_array) -> TopConcepts:
        notes, present = present.shape[0], present.astype(np.float32)
        rates, blocks = present.mean(axis=0), []
        for start in range(0, targets.shape[1], 256):
            part = targets[:, start : start + 256].astype(np.float32)
            covariance = (part.T @ present).toarray() / notes - np.outer(part.mean(axis=0), rates)
            # A label's own deviation is the same for all concepts, and changes no rank.
            correlation = ratio(covariance, np.sqrt(np.maximum(0, rates * (1 - rates))), -np.inf)
            blocks.append([best_of(row, TOP) for row in correlation])
        used, columns = np.unique(np.concatenate(blocks), return_inverse=True)
        return cls([names[index] for index in used], columns.reshape(targets.shape[1], -1))

    def of(self, label: int) -> list[str]:
        return [self.names[column] for column in self.columns[label]]


def concept_metrics(
    gold: np.ndarray,
    assigned: np.ndarray,
    present: np.ndarray,
    predicted: np.ndarray,
    top: np.ndarray,
    sensitivities: dict[str, np.ndarray],
    weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """Under each row of `weights`. `present` and `predicted` are notes x concepts; the rest, notes x labels."""
    notes, labels = np.nonzero(gold)
    hit = assigned[notes, labels]
    here = present[notes[:, None], top[labels]]  # gold cells x TOP
    supported = (here & predicted[notes[:, None], top[labels]]).any(axis=1)
    cell, rank = np.nonzero(here)
    pair = labels[cell] * top.shape[1] + rank

    def macro(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        sums, counts = (
            weights @ csr_array((np.asarray(v, float), (rows, groups)), (len(gold), top.size))
            for v in (values, np.ones(len(rows)))
        )
        return mean_of_defined(ratio(sums, counts, np.nan))

    metrics = {"cstpr": macro(hit & supported, notes, labels), "ccr": macro(hit[cell], notes[cell], pair)}
    for surface, norms in sensitivities.items():
        metrics[f"cim_{surface}"] = macro(norms[notes, labels][cell], notes[cell], pair)
    return metrics


def measure_concepts(
    evaluated: EvaluatedModel, top: TopConcepts, notes: np.ndarray, affirmed: Scores
) -> dict[str, Interval]:
    """At the paper's threshold of 0.5. `affirmed` is 1 where the rules find a concept in one of `notes`."""
    texts, resamples = [evaluated.texts[note] for note in notes], evaluated.resamples(notes)
    scores = evaluated.model.concept_scores(texts, affirmed.codes)
    assert scores is not None
    metrics = concept_metrics(
        evaluated.gold[notes],
        evaluated.probabilities[notes] > 0.5,
        affirmed.over(top.names) > 0,
        scores.over(top.names) > 0.5,
        top.columns,
        evaluated.model.sensitivities(texts),
        resamples.jackknife,
    )
    head = runs_at(
        Scorer(affirmed.matrix > 0, scores.over(affirmed.codes)), resamples, 0.5, ["macro_f1_present", "macro_auc"]
    )

    def interval(name: str, values: np.ndarray) -> Interval:
        if name.startswith("cim"):  # a norm, not a rate
            return Estimate.of(values).interval()
        return Estimate.of(values, rate_reach(values[0], resamples.patient_count)).interval().clipped()

    intervals = {name: interval(name, values) for name, values in metrics.items()}
    return intervals | {"concept_f1": head["macro_f1_present"].interval, "concept_auc": head["macro_auc"].interval}
