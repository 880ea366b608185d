from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from icdlab.evaluation.metrics import Scorer
from icdlab.features.words import common_terms, words_of
from icdlab.models import tfidf
from icdlab.training.session import Session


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


@pytest.mark.xdist_group("tfidf")
def test_terms_and_vectors_are_those_of_plain_counting(bench, fitted):
    def terms_of(text):
        return words_of(text) + list(map(" ".join, pairwise(words_of(text))))

    model, patients = fitted("tfidf"), common_terms(bench.corpus, terms_of, 3)
    assert model.terms == sorted(patients, key=lambda term: (-patients[term], term))
    counts = Counter(terms_of(bench.texts[0]))
    expected = np.array([counts[term] and 1 + np.log(counts[term]) for term in model.terms]) * model.arrays["idf"]
    np.testing.assert_allclose(
        model.vectors(bench.texts[:1]).toarray()[0], expected / np.linalg.norm(expected), atol=1e-6
    )


@pytest.mark.parametrize("name", ["tfidf", "ledger"])
def test_several_cores_fit_the_model_that_one_does(name, bench, fitted, monkeypatch):
    alone = fitted(name).predict(bench.texts).matrix
    monkeypatch.setattr("icdlab.parallel.spread.__defaults__", (0,))
    assert np.array_equal(bench.fit(name, session=Session(cores=2)).predict(bench.texts).matrix, alone)
