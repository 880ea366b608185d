"""What every model in the table must do."""

import numpy as np
import pytest
import torch

from icdlab.coder import Coder
from icdlab.evaluation.metrics import Scorer
from icdlab.explain.evidence import Words
from icdlab.models.neural import NeuralRecipe
from icdlab.models.table import MODELS, recipe_class
from icdlab.training.session import Session

NEURAL = [name for name in MODELS if issubclass(recipe_class(name), NeuralRecipe)]


def each(names):
    return pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in names])


@each(MODELS)
def test_learns_a_small_set(name, bench, fitted):
    rows = bench.corpus.rows("train")
    scores = fitted(name).predict(list(bench.corpus.texts(rows)))
    assert Scorer(bench.corpus.targets[rows].toarray(), scores.matrix).point()["macro_auc"] > 0.75


@each(MODELS)
def test_a_note_scores_the_same_alone_and_in_a_padded_batch(name, bench, fitted):
    texts = ["", "gout", "___ 12", bench.texts[0], bench.texts[1][:300], bench.texts[2] + bench.texts[3][:90]]
    model = fitted(name)
    alone = np.vstack([model.predict([text]).matrix for text in texts])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(model.predict(texts).matrix, alone, atol=2e-5)


@each(MODELS)
def test_a_reloaded_model_gives_the_same_probabilities(name, bench, fitted, tmp_path):
    folder = bench.save(name, fitted(name), tmp_path / "model")
    assert {file.suffix for file in folder.iterdir()} == {".json", ".safetensors"}
    assert "icdlab." not in "".join(file.read_text() for file in folder.glob("*.json"))
    reloaded = Coder.load(folder).model.predict(bench.texts)
    np.testing.assert_allclose(reloaded.matrix, fitted(name).predict(bench.texts).matrix, atol=1e-6)


@each(MODELS)
def test_the_same_seed_gives_the_same_model(name, bench):
    brief = {"training": {"epochs": 1, "batch_size": 64}, "max_tokens": 64} if name in NEURAL else {}
    first, again, other = (bench.fit(name, brief, Session(seed)).predict(bench.texts[:4]).matrix for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.array_equal(first, other) != recipe_class(name).seeded


@each(MODELS)
def test_evidence_quotes_the_note_and_never_a_mask(name, bench, fitted):
    text = "🙂 İ [**Known lastname 12**]\r\n" + bench.texts[0].replace("\n", "\r\n")
    model, found = fitted(name), []
    for method in model.methods:
        for attribution in model.attribute(text, model.labels, method):
            spans = Words(text).evidence(attribution)
            assert [span.weight for span in spans] == sorted((span.weight for span in spans), reverse=True)
            found += spans
    assert found
    assert all(text[s.start : s.end] == s.text and "___" not in s.text and "lastname" not in s.text for s in found)
    for empty in ("", "___"):
        assert all(not code.evidence for code in bench.coder(name, model).predict(empty, top=2)[0].codes)


@each(MODELS)
def test_evidence_changes_no_score_and_does_not_depend_on_the_batch(name, bench, fitted):
    coder, texts = bench.coder(name, fitted(name)), [bench.texts[0][:200], *bench.texts[1:4]]
    for text, plain, explained in zip(texts, coder.predict(texts, 2, False), coder.predict(texts, 2), strict=True):
        assert {c.code: c.probability for c in explained.codes} == pytest.approx(
            {c.code: c.probability for c in plain.codes}, abs=2e-5
        )
        alone = coder.predict(text, 2)[0].codes[0].evidence
        assert {s.start: s.weight for s in explained.codes[0].evidence} == pytest.approx(
            {s.start: s.weight for s in alone}, abs=1e-4
        )


@each(MODELS)
def test_masking_nothing_changes_nothing(name, bench, fitted):
    model, text = fitted(name), bench.texts[0]
    same, blank = model.predict_masked(text, [np.empty((0, 2), int), np.array([[0, len(text)]])]).matrix
    np.testing.assert_allclose(same, model.predict([text]).matrix[0], atol=2e-5)
    assert np.abs(same - blank).max() > 1e-3


@each(NEURAL)
@pytest.mark.parametrize("bf16", [False, True])
def test_every_gradient_is_finite_beside_an_empty_note(name, bf16, bench):
    network, batch = bench.untrained(name)
    batch.lengths[1:3] = torch.tensor([0, 1])
    batch.ids[1], batch.ids[2, 1:], batch.targets[1] = 0, 0, 0
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = network.train().losses(batch, epoch=1)["loss"]
    loss.backward()
    for key, parameter in network.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), key


@each(["caml", "plm-icd", "kept", "shifamind"])
def test_a_note_beyond_the_context_is_flagged(name, bench, fitted):
    coder, long = bench.coder(name, fitted(name)), "gout and fever. " * 2500
    short, cut = coder.predict([bench.texts[0], long], top=1, evidence=False)
    assert not short.truncated
    assert cut.truncated and 1000 < cut.characters_read < len(long)
