"""What the neural cases share: inputs of MIMIC's lengths, icdlab's trainer, and a plain PyTorch loop."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.case import timed
from benchmarks.inputs import token_lengths, training_data
from icdlab.features.tokens import Tokens
from icdlab.models.neural import NeuralModel, NeuralRecipe
from icdlab.training.batching import Batch, Examples
from icdlab.training.session import Session
from icdlab.training.trainer import Trainer


def untrained(
    folder: Path, seed: int, recipe: NeuralRecipe, notes: int, scale: float = 1.0
) -> tuple[NeuralModel, Examples]:
    """Both sides start from these weights, and get these notes, cut to the benchmark's lengths in tokens."""
    articles = folder / "articles.jsonl"
    model, examples = recipe.untrained(training_data(folder, recipe, articles if articles.exists() else None), seed)
    stream = np.concatenate([examples.tokens[row] for row in examples.train])
    lengths = (token_lengths(np.random.default_rng(seed), notes) * scale).astype(int)
    Tokens.write(np.split(np.resize(stream, lengths.sum()), np.cumsum(lengths)[:-1]), folder)
    return model, replace(examples, tokens=Tokens(folder), train=np.arange(notes))


def train_ours(model: NeuralModel, examples: Examples, recipe: NeuralRecipe) -> float:
    trainer = Trainer(model.network, examples, recipe.training, Session())
    trainer.start()
    model.network.train()
    return timed(lambda: [trainer.step(rows) for rows in examples.epoch(recipe.training.batch_size, 0, 0)])[0]


def train_plainly(
    module: nn.Module, loss: Callable[[Batch], Tensor], examples: Examples, size: int, bf16: bool
) -> float:
    """Random batches, each padded to its longest note."""
    device = next(module.parameters()).device
    optimizer = torch.optim.AdamW([p for p in module.train().parameters() if p.requires_grad], 1e-5, fused=True)

    def epoch() -> None:
        for rows in np.split(examples.train, range(size, len(examples.train), size)):
            optimizer.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                value = loss(examples.batch(rows, device))
            value.backward()
            optimizer.step()
            value.item()

    return timed(epoch)[0]


def probe(forward: Callable[[Batch], Tensor], examples: Examples, device: torch.device) -> np.ndarray:
    """Logits of two short notes of unequal length, by which the two sides are checked to be one model."""
    with torch.no_grad():
        return forward(Batch.of([examples.tokens[0][:300], examples.tokens[1][:170]], device)).cpu().numpy()


def close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, atol=1e-3)
