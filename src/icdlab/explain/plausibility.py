"""Agreement of a model's evidence with the spans that coders marked."""

from collections import Counter

import numpy as np

from icdlab.evaluation.codiesp import span_is_right
from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.results import Plausibility

COUNTS = ("gold", "correct", "overlapping", "offered", "right")


def measure_plausibility(evaluated: EvaluatedModel, size: int) -> dict[str, Plausibility]:
    """Each assigned code offers its first span. Costly gradient methods get a fifth of the notes."""
    marked = {row for row, _ in evaluated.corpus.spans}
    notes = np.array([note for note, row in enumerate(evaluated.rows) if row in marked], int)
    notes = notes[evaluated.sample(len(notes), size)]
    results: dict[str, Plausibility] = {}
    for method in evaluated.methods if len(notes) else ():
        costly = method != evaluated.model.methods[0] and "gradient" in method
        chosen = notes[: -(-len(notes) // 5)] if costly else notes
        counts = [_count(evaluated, note, method) for note in chosen]
        gold, correct, overlapping, offered, right = (np.array([own[name] for own in counts]) for name in COUNTS)
        resamples = evaluated.resamples(chosen)
        results[method] = Plausibility(
            notes=len(chosen),
            overlap=resamples.rate(overlapping, correct, np.nan),
            precision=resamples.rate(right, offered),
            recall=resamples.rate(right, gold),
            f1=resamples.rate(right, (offered + gold) / 2),
        )
    return results


def _count(evaluated: EvaluatedModel, note: int, method: str) -> Counter[str]:
    corpus, row, words = evaluated.corpus, int(evaluated.rows[note]), Words(evaluated.texts[note])
    in_scope = corpus.codes[row] if corpus.record.score_all_codes else set(corpus.codes[row]) & set(corpus.labels)
    gold = {code: corpus.spans[row, code] for code in in_scope if (row, code) in corpus.spans}
    codes = [
        evaluated.scores.codes[column] for column in np.flatnonzero(evaluated.scores.matrix[note] > evaluated.threshold)
    ]
    counts = Counter(gold=len(gold))
    for code, attribution in zip(codes, evaluated.attribute(words, codes, method), strict=True):
        counts["correct"] += code in gold
        for first in words.evidence(attribution)[:1]:
            spans = gold.get(code, [])
            counts["offered"] += 1
            counts["overlapping"] += any(a < first.end and first.start < b for pieces in spans for a, b in pieces)
            counts["right"] += any(span_is_right((first.start, first.end), (p[0][0], p[-1][1])) for p in spans)
    return counts
