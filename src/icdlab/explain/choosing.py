"""Choosing a trained model's evidence method, on validation notes."""

import numpy as np

from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.faithfulness import faithfulness

PAIRS = 30  # of a note and a code that is assigned to it
WORD_COUNTS = (2, 10)
LEAST_LEAD = 2  # in standard errors: chance alone should not displace the model's first method


def choose_method(evaluated: EvaluatedModel) -> str:
    """A method's merit on a pair is comprehensiveness less sufficiency, plus 1 if its first span is a coder's."""
    first, *others = evaluated.model.methods
    pairs = evaluated.assigned_pairs(PAIRS)
    if not others or len(pairs) < 2:
        return first
    merits = {
        method: np.array([_merit(evaluated, note, column, method) for note, column in pairs])
        for method in (first, *others)
    }
    best = max(others, key=lambda method: merits[method].mean())
    lead = merits[best] - merits[first]
    return best if lead.mean() > LEAST_LEAD * lead.std(ddof=1) / len(lead) ** 0.5 else first


def _merit(evaluated: EvaluatedModel, note: int, column: int, method: str) -> float:
    words, code = Words(evaluated.texts[note]), evaluated.scores.codes[column]
    [attribution] = evaluated.attribute(words, [code], method)
    comprehensiveness, sufficiency = faithfulness(evaluated.model, words, code, attribution, WORD_COUNTS)
    gold = evaluated.corpus.spans if evaluated.corpus.shows_spans else {}
    marked = [piece for pieces in gold.get((int(evaluated.rows[note]), code), []) for piece in pieces]
    overlaps = any(a < span.end and span.start < b for span in words.evidence(attribution)[:1] for a, b in marked)
    return comprehensiveness - sufficiency + overlaps
