"""ShifaMind's appendix J: mask a code's TopC concepts, and see whether that code falls more than the others."""

import numpy as np
from scipy.stats import binomtest

from icdlab.explain.concept_metrics import TopConcepts
from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.results import Masking


def mask_concepts(evaluated: EvaluatedModel, top: TopConcepts, size: int) -> Masking | None:
    """On correctly assigned pairs. Every mention is masked, negated or not."""
    pairs = np.argwhere(evaluated.gold & (evaluated.probabilities > 0.5))
    pairs = pairs[evaluated.sample(len(pairs), size)]
    notes, targets, controls = [], [], []
    for note in np.unique(pairs[:, 0]):
        mentions, masks = evaluated.model.mentions(evaluated.texts[note]), {}
        for label in pairs[pairs[:, 0] == note, 1]:
            if spans := [(m.start, m.end) for m in mentions if m.concept in top.of(label)]:
                masks[label] = np.array(spans)
        if not masks:
            continue
        after = evaluated.model.predict_masked(evaluated.texts[note], list(masks.values())).over(
            evaluated.corpus.labels
        )
        for label, drops in zip(masks, evaluated.probabilities[note] - after.clip(0), strict=True):
            others = [other for other in np.flatnonzero(evaluated.gold[note]) if other != label]
            notes.append(note)
            targets.append(float(drops[label]))
            controls.append(float(drops[others].mean()) if others else 0.0)  # the paper's choice for a lone code
    if not notes:
        return None
    differences = np.subtract(targets, controls)
    larger, unequal = int((differences > 1e-6).sum()), int((np.abs(differences) > 1e-6).sum())
    return Masking(
        sampled=len(pairs),
        usable=len(notes),
        target_drop=evaluated.mean(notes, targets),
        control_drop=evaluated.mean(notes, controls),
        difference=evaluated.mean(notes, differences),
        larger=larger,
        sign_test_p=float(binomtest(larger, unequal).pvalue) if unequal else 1.0,
    )
