import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import pearsonr

from icdlab.concepts.mentions import MentionFinder
from icdlab.evaluation.scores import Scores
from icdlab.explain.concept_metrics import TopConcepts, concept_metrics
from icdlab.explain.evaluated_model import EvaluatedModel
from icdlab.explain.evidence import Words
from icdlab.explain.faithfulness import faithfulness
from icdlab.explain.intervention import mask_concepts
from icdlab.explain.plausibility import measure_plausibility
from icdlab.models.base import Attribution, Model


class Keyword(Model):
    """Each code is 0.9 if its word is there, and 0.1 if not."""

    methods = ("word",)

    def __init__(self, words):
        self.words, self.labels = words, list(words)

    def predict(self, texts):
        return Scores(
            self.labels, np.array([[0.9 if w in text else 0.1 for w in self.words.values()] for text in texts])
        )

    def attribute(self, text, codes, method):
        starts = [text.find(self.words[code]) for code in codes]
        return [
            Attribution(np.array([[s, s + len(self.words[c])]]), np.ones(1)) for s, c in zip(starts, codes, strict=True)
        ]

    def mentions(self, text):
        return MentionFinder(list(self.words.values()), "en").find(text)

    def save(self, folder):
        raise NotImplementedError


def test_top_concepts_are_the_most_correlated():
    random = np.random.default_rng(0)
    present, targets = random.random((200, 12)) < random.random(12) * 0.6 + 0.1, random.random((200, 4)) < 0.3
    top = TopConcepts.fit(list("abcdefghijkl"), csr_array(present), csr_array(targets))
    for label in range(4):
        correlations = [pearsonr(concept * 1.0, targets[:, label] * 1.0)[0] for concept in present.T]
        assert top.of(label) == ["abcdefghijkl"[c] for c in np.argsort(correlations)[::-1][:5]]


def test_concept_metrics_follow_section_5_3():
    random = np.random.default_rng(1)
    y, assigned, c, predicted = (random.random((30, width)) < 0.4 for width in (4, 4, 7, 7))
    y[:, 3], c[:, 6] = False, False
    top, norms = np.array([[0, 1], [2, 6], [1, 4], [3, 5]]), random.random((30, 4))
    ours = concept_metrics(y, assigned, c, predicted, top, {"head": norms}, np.ones((1, 30)))
    supported = [
        [assigned[i, j] and any(predicted[i, k] and c[i, k] for k in top[j]) for i in np.flatnonzero(y[:, j])]
        for j in range(3)
    ]
    together = [(j, y[:, j] & c[:, k]) for j in range(4) for k in top[j] if (y[:, j] & c[:, k]).any()]
    assert ours["cstpr"][0] == pytest.approx(np.mean([np.mean(flags) for flags in supported]))
    assert ours["ccr"][0] == pytest.approx(np.mean([assigned[rows, j].mean() for j, rows in together]))
    assert ours["cim_head"][0] == pytest.approx(np.mean([norms[rows, j].mean() for j, rows in together]))


def test_faithfulness_of_a_true_and_a_false_explanation():
    model, words = Keyword({"A": "gout"}), Words("old gout again")
    [true] = model.attribute(words.text, ["A"], "word")
    assert faithfulness(model, words, "A", true, [1, 2]) == pytest.approx((8 / 9, 0))
    assert faithfulness(model, words, "A", Attribution(np.array([[0, 3]]), np.ones(1)), [1]) == pytest.approx(
        (0, 8 / 9)
    )


@pytest.fixture
def evaluated(bench):
    words = {"I10": "hypertension", "E78.5": "hyperlipidemia"}
    model = Keyword({code: words.get(code, f"never{place}") for place, code in enumerate(bench.corpus.labels)})
    return EvaluatedModel(bench.corpus, bench.texts, model, model.predict(bench.texts), 0.5, 0)


def test_masking_a_codes_own_concept_lowers_it_and_no_other(evaluated):
    found = mask_concepts(evaluated, TopConcepts(list(evaluated.model.words.values()), np.arange(6)[:, None]), 1000)
    assert (found.target_drop.value, found.control_drop.value) == pytest.approx((0.8, 0))
    assert found.larger == found.usable > 5 and found.sign_test_p == pytest.approx(2 * 0.5**found.usable)


def test_agreement_with_gold_spans(evaluated, monkeypatch):
    notes = [
        n
        for n, row in enumerate(evaluated.rows)
        if "I10" in evaluated.corpus.codes[row] and "hypertension" in evaluated.texts[n]
    ]
    exact, partial, elsewhere = [n for n in notes if "hyperlipidemia" not in evaluated.texts[n]][:3]
    places = {exact: (0, 12), partial: (-5, 3), elsewhere: (40, 45)}
    spans = {
        (evaluated.rows[n], "I10"): [(tuple(evaluated.texts[n].find("hypertension") + d for d in shift),)]
        for n, shift in places.items()
    }
    monkeypatch.setitem(vars(evaluated.corpus), "spans", spans)
    found = measure_plausibility(evaluated, 10)["word"]
    assert (found.overlap.value, found.f1.value) == pytest.approx((2 / 3, 1 / 3))


def test_pieces_join_into_words_and_even_attention_points_at_nothing():
    words = Words("acute kidney injury ___ and " + "so on " * 10)
    pieces = Attribution(np.array([[0, 5], [6, 9], [9, 12], [20, 23], [24, 27]]), np.array([2.0, 1, 1, 9, 0.1]))
    assert [(span.text, span.weight) for span in words.evidence(pieces)] == [("acute kidney", 4)]
    assert words.evidence(Attribution(words.spans, np.ones(len(words.spans)))) == []
