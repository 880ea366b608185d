"""Comprehensiveness and sufficiency, after Edin et al. 2024, on assigned codes.

Comprehensiveness is the share of a code's probability that is lost when its top k words are masked.
Sufficiency is the share lost when only those are kept. Both are means over several k.
"""

from collections.abc import Sequence

import numpy as np

from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.results import Faithfulness
from icdlab.models.base import Attribution, Model


def faithfulness(
    model: Model, words: Words, code: str, attribution: Attribution, sizes: Sequence[int]
) -> tuple[float, float]:
    weights = words.weights(attribution)
    ranked = words.spans[np.argsort(-weights, kind="stable")]
    tops = [min(size, int((weights > 0).sum())) for size in sizes]  # a method is not credited with words it never chose
    masks = [ranked[:0], *(ranked[:top] for top in tops), *(ranked[top:] for top in tops)]
    whole, *masked = model.predict_masked(words.text, masks).over([code])[:, 0].clip(0)
    without, only = np.split((whole - np.array(masked)) / whole, 2)
    return float(without.mean()), float(only.clip(0).mean())


def measure_faithfulness(evaluated: EvaluatedModel, size: int, word_counts: Sequence[int]) -> dict[str, Faithfulness]:
    pairs = evaluated.assigned_pairs(size)
    results: dict[str, Faithfulness] = {}
    for method in evaluated.methods if len(pairs) else ():
        values = []
        for note, column in pairs:
            words, code = Words(evaluated.texts[note]), evaluated.scores.codes[column]
            [attribution] = evaluated.attribute(words, [code], method)
            values.append(faithfulness(evaluated.model, words, code, attribution, word_counts))
        comprehensiveness, sufficiency = (evaluated.mean(pairs[:, 0], column) for column in zip(*values, strict=True))
        results[method] = Faithfulness(pairs=len(pairs), comprehensiveness=comprehensiveness, sufficiency=sufficiency)
    return results
