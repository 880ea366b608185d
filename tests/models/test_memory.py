"""With 8,000 codes, no tensor is labels x tokens x hidden, and none of KSI's is batch x labels x vocabulary."""

import numpy as np
import pytest
import torch
from building import toy_settings
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from icdlab.features.words import WordReader
from icdlab.models.neural import Blueprint, NetworkRecord, NeuralModel
from icdlab.models.recipes import recipe
from icdlab.training.batching import Batch

NOTES, TOKENS, LABELS = 2, 300, 8000


class Largest(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        storages = [t.untyped_storage().nbytes() for t in tree_leaves(result) if isinstance(t, torch.Tensor)]
        self.size = max([self.size, *storages])
        return result


@pytest.mark.parametrize("name", ["caml", "multirescnn", "dcan", "laat", "caml+ksi", "laat+mcda", "plm-icd", "gki-icd"])
def test_no_tensor_is_much_larger_than_the_attention(name, bench):
    settings = recipe(name, toy_settings(name))
    reader = settings.reader(bench.data(settings).features["tokens"])
    reader = WordReader(list(map(str, range(2000)))) if isinstance(reader, WordReader) else reader
    network = settings.network(
        Blueprint(reader, NetworkRecord(labels=list(map(str, range(LABELS))), shared_words=2000))
    )
    if "+" in name:
        network.shared.number[2:] = torch.arange(1, 2001)
    with Largest() as largest:
        network(Batch.of(torch.randint(5, 100, (NOTES, TOKENS)).tolist(), "cpu")).logits.sum().backward()
    assert 0.9 < largest.size / (4 * NOTES * TOKENS * LABELS) < 1.5


def test_predicting_short_notes_over_many_codes_holds_no_vector_for_each_of_them_at_once(monkeypatch):
    monkeypatch.setattr("icdlab.training.network.MAX_CODE_VALUES", 2**21)
    blueprint = Blueprint(WordReader(["gout"]), NetworkRecord(labels=list(map(str, range(LABELS)))))
    model = NeuralModel(recipe("laat", toy_settings("laat")), blueprint)
    with Largest() as largest:
        model.predict(["gout"] * 100)
    assert largest.size <= 4 * 2**21 < 4 * 100 * LABELS * model.network.encoder.width


WAYS_TO_PREDICT = {
    "predict": lambda model, texts: model.predict(texts).matrix,
    "examine": lambda model, texts: [
        own.probabilities for own in sorted(model.examine(texts, "attention"), key=lambda own: own.place)
    ],
    "concepts": lambda model, texts: model.concept_scores(texts, model.blueprint.record.concepts).matrix,
}


@pytest.mark.parametrize("way", WAYS_TO_PREDICT.values(), ids=WAYS_TO_PREDICT)
def test_prediction_keeps_to_pass_tokens_and_tries_again_with_less(way, bench):
    def model_with(pass_tokens, room):
        settings = recipe("shifamind", toy_settings("shifamind", {"training": {"pass_tokens": pass_tokens}}))
        model, sizes = settings.untrained(bench.data(settings), seed=0)[0], []

        def allocate(network, inputs):
            sizes.append(inputs[0].sizes.sum())
            if sizes[-1] > room:
                raise torch.OutOfMemoryError

        model.network.register_forward_pre_hook(allocate)
        return model, sizes

    texts = [text[:300] for text in bench.texts[:20]]
    expected = way(model_with(None, np.inf)[0], texts)
    for pass_tokens, failures in ((200, range(1)), (None, range(1, 5))):
        model, sizes = model_with(pass_tokens, room=200)
        np.testing.assert_allclose(way(model, texts), expected, atol=2e-5)
        assert sum(size > 200 for size in sizes) in failures
    with pytest.raises(torch.OutOfMemoryError):
        way(model_with(None, room=5)[0], texts)
