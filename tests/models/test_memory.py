"""With 8,000 codes, no tensor is labels x tokens x hidden, and none of KSI's is batch x labels x vocabulary."""

import pytest
import torch
from building import toy_settings
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from icdlab.features.words import WordReader
from icdlab.models.neural import Blueprint, NetworkRecord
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
