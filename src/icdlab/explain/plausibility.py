"""Agreement of a model's evidence with the spans that coders marked."""

from collections import Counter
from typing import Any

import numpy as np

from icdlab.evaluation.bootstrap import rate_interval
from icdlab.evaluation.codiesp import span_is_right
from icdlab.evaluation.metrics import ratio
from icdlab.explain.evidence import Words
from icdlab.explain.subject import Subject

COUNTS = ("gold", "correct", "overlapping", "offered", "right")


def measure_plausibility(subject: Subject, size: int) -> dict[str, Any]:
    """Each assigned code offers its first span. Costly gradient methods get a fifth of the notes."""
    marked = {row for row, _ in subject.corpus.spans}
    notes = np.array([note for note, row in enumerate(subject.rows) if row in marked], int)
    notes = notes[subject.sample(len(notes), size)]
    results: dict[str, Any] = {}
    for method in subject.methods if len(notes) else ():
        costly = method != subject.model.methods[0] and "gradient" in method
        chosen = notes[: -(-len(notes) // 5)] if costly else notes
        counts = [_count(subject, note, method) for note in chosen]
        gold, correct, overlapping, offered, right = (
            subject.weights(chosen) @ [c[name] for c in counts] for name in COUNTS
        )
        rates = {
            "overlap": ratio(overlapping, correct, np.nan),
            "precision": ratio(right, offered),
            "recall": ratio(right, gold),
            "f1": ratio(2 * right, offered + gold),
        }
        results[method] = {name: rate_interval(values).as_json() for name, values in rates.items()} | {
            "notes": len(chosen)
        }
    return results


def _count(subject: Subject, note: int, method: str) -> Counter[str]:
    corpus, row, words = subject.corpus, int(subject.rows[note]), Words(subject.texts[note])
    in_scope = corpus.codes[row] if corpus.facts["score_all_codes"] else set(corpus.codes[row]) & set(corpus.labels)
    gold = {code: corpus.spans[row, code] for code in in_scope if (row, code) in corpus.spans}
    codes = [subject.scores.codes[column] for column in np.flatnonzero(subject.scores.matrix[note] > subject.threshold)]
    counts = Counter(gold=len(gold))
    for code, attribution in zip(codes, subject.attribute(words, codes, method), strict=True):
        counts["correct"] += code in gold
        for first in words.evidence(attribution)[:1]:
            spans = gold.get(code, [])
            counts["offered"] += 1
            counts["overlapping"] += any(a < first.end and first.start < b for pieces in spans for a, b in pieces)
            counts["right"] += any(span_is_right((first.start, first.end), (p[0][0], p[-1][1])) for p in spans)
    return counts
