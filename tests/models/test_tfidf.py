import numpy as np
import pytest

from icdlab.evaluation.metrics import Scorer
from icdlab.models import tfidf


def test_a_sample_keeps_the_positives_and_the_hard_negatives_and_stands_for_all():
    gold, likeness = np.arange(20_000) < 30, np.arange(20_000.0)
    rows, weights = tfidf.sample_notes(gold, likeness)
    assert len(set(rows)) == len(rows) == 330 and weights.sum() == pytest.approx(20_000)
    assert set(rows[weights == 1]) == {*range(30), *range(19_850, 20_000)}
    rows, weights = tfidf.sample_notes(gold[:300], likeness[:300])
    assert sorted(rows) == list(range(300)) and set(weights) == {1}


@pytest.mark.xdist_group("tfidf")
def test_sampling_costs_little(bench, fitted, monkeypatch):
    unsampled = fitted("tfidf")
    monkeypatch.setattr(tfidf, "MIN_NEGATIVES", 100)
    monkeypatch.setattr(tfidf, "NEGATIVES_PER_POSITIVE", 1)
    gold = bench.corpus.targets[bench.corpus.rows("test")].toarray()
    whole, sampled = (Scorer(gold, m.predict(bench.texts).matrix).point() for m in (unsampled, bench.fit("tfidf")))
    assert sampled["macro_auc"] > whole["macro_auc"] - 0.03
