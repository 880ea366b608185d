"""ShifaMind's appendix J: mask a code's TopC concepts, and see whether that code falls more than the others."""

from typing import Any

import numpy as np
from scipy.stats import binomtest

from icdlab.explain.concept_metrics import TopConcepts
from icdlab.explain.subject import Subject


def mask_concepts(subject: Subject, top: TopConcepts, size: int) -> dict[str, Any] | None:
    """On correctly assigned pairs. Every mention is masked, negated or not."""
    pairs = np.argwhere(subject.gold & (subject.probabilities > 0.5))
    pairs = pairs[subject.sample(len(pairs), size)]
    notes, targets, controls = [], [], []
    for note in np.unique(pairs[:, 0]):
        mentions, masks = subject.model.mentions(subject.texts[note]), {}
        for label in pairs[pairs[:, 0] == note, 1]:
            if spans := [(m.start, m.end) for m in mentions if m.concept in top.of(label)]:
                masks[label] = np.array(spans)
        if not masks:
            continue
        after = subject.model.predict_masked(subject.texts[note], list(masks.values())).over(subject.corpus.labels)
        for label, drops in zip(masks, subject.probabilities[note] - after.clip(0), strict=True):
            others = [other for other in np.flatnonzero(subject.gold[note]) if other != label]
            notes.append(note)
            targets.append(float(drops[label]))
            controls.append(float(drops[others].mean()) if others else 0.0)  # the paper's choice for a lone code
    if not notes:
        return None
    differences = np.subtract(targets, controls)
    larger, unequal = int((differences > 1e-6).sum()), int((np.abs(differences) > 1e-6).sum())
    return {
        "sampled": len(pairs),
        "usable": len(notes),
        "target_drop": subject.mean(notes, targets),
        "control_drop": subject.mean(notes, controls),
        "difference": subject.mean(notes, differences),
        "larger": larger,
        "sign_test_p": float(binomtest(larger, unequal).pvalue) if unequal else 1.0,
    }
