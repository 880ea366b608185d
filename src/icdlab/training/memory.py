"""How much of a GPU's memory training will take, measured on a CPU with two short passes."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from icdlab.training.batching import Batch, Examples
from icdlab.training.network import GPU_PASS_TOKENS, Network
from icdlab.training.settings import TrainingSettings

CONTEXT_BYTES = 2**30  # that any process takes on a card
COPIES = 4  # of each parameter: itself, its gradient and Adam's two moments
PROBE_TOKENS = 128


def training_memory(network: Network, examples: Examples, settings: TrainingSettings) -> float:
    """In bytes. The passes are in fp32, which leaves room to spare for a trial in bf16."""
    longest = np.sort(examples.lengths(examples.train))[-settings.batch_size :]
    tokens = int(longest[-1]) * len(longest)
    if not network.has_batch_statistics:
        tokens = min(tokens, max(int(longest[-1]), settings.pass_tokens or GPU_PASS_TOKENS))
    length = max(1, min(PROBE_TOKENS, int(longest[-1])))
    one, two = (_kept_for_backward(network, examples, notes, length) for notes in (1, 2))
    parameters = sum(parameter.nbytes for parameter in network.parameters())
    return CONTEXT_BYTES + COPIES * parameters + (two - one) * tokens / length


def _kept_for_backward(network: Network, examples: Examples, notes: int, length: int) -> int:
    kept: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    row = examples.train[examples.lengths(examples.train).argmax()]
    short = Batch.of([examples.tokens[row][:length]] * notes, network.device)
    batch = examples.batch(np.full(notes, row), network.device)
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        network.train().losses(replace(batch, ids=short.ids, lengths=short.lengths, sizes=short.sizes), epoch=1)
    return sum(kept.values())
