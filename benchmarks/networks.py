"""What the neural cases share: inputs of MIMIC's lengths, icdlab's trainer, and a plain PyTorch loop."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.case import timed
from benchmarks.inputs import token_lengths, training_data
from icdlab.features.tokens import Tokens
from icdlab.models.neural import NeuralModel, NeuralRecipe
from icdlab.training.batching import Batch, Examples
from icdlab.training.device import best_device, kernel_choice, uses_bf16
from icdlab.training.session import Session
from icdlab.training.settings import TrainingSettings
from icdlab.training.trainer import Trainer

ON_GPU = best_device().type == "cuda"
MORE = 32 if ON_GPU else 1  # times as many notes, for a run of some seconds


def untrained(
    folder: Path, seed: int, recipe: NeuralRecipe, notes: int, scale: float = 1.0
) -> tuple[NeuralModel, Examples]:
    """Both sides start from these weights, and get these notes, cut to the benchmark's lengths in tokens."""
    articles = folder / "articles.jsonl"
    model, examples = recipe.untrained(training_data(folder, recipe, articles if articles.exists() else None), seed)
    stream = np.concatenate([examples.tokens[row] for row in examples.train])
    lengths = (token_lengths(np.random.default_rng(seed), notes) * scale).astype(int)
    Tokens.write(np.split(np.resize(stream, lengths.sum()), np.cumsum(lengths)[:-1]), folder)
    rows = np.arange(notes) % examples.targets.shape[0]  # a GPU gets more notes than the cohort has
    concepts = None if examples.concepts is None else examples.concepts[rows]
    return model, replace(
        examples, tokens=Tokens(folder), targets=examples.targets[rows], concepts=concepts, train=np.arange(notes)
    )


def timed_on_device(work: Callable[[], Any]) -> tuple[float, Any]:
    """A GPU is waited for, before and after."""

    def finished(result: Any = None) -> Any:
        if ON_GPU:
            torch.cuda.synchronize()
        return result

    finished()
    return timed(lambda: finished(work()))


def time_epoch(step: Callable[[np.ndarray], Any], examples: Examples, size: int) -> float:
    """Both sides take the same batches of notes of similar length, after a warm-up."""
    batches = examples.epoch(size, 0, 0)
    shortest = examples.train[np.argsort(examples.lengths(examples.train))]
    for rows in batches[:4] if ON_GPU else [shortest[: 1 if len(batches) < 4 else size]]:
        step(rows)
    return timed_on_device(lambda: [step(rows) for rows in batches])[0]


def train_ours(model: NeuralModel, examples: Examples, recipe: NeuralRecipe) -> float:
    trainer = Trainer(model.network, examples, recipe.training, Session())
    trainer.start()
    model.network.train()
    with kernel_choice(model.network.device, recipe.training.deterministic):
        return time_epoch(trainer.step, examples, recipe.training.batch_size)


def train_plainly(
    module: nn.Module, loss: Callable[[Batch], Tensor], examples: Examples, training: TrainingSettings, singly: bool
) -> float:
    """The usual loop, in icdlab's precision. `singly` goes note by note and accumulates, which avoids all padding."""
    device, parameters = next(module.parameters()).device, [p for p in module.train().parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(parameters, training.lr, fused=True)

    def step(rows: np.ndarray) -> None:
        optimizer.zero_grad()
        for part in np.split(rows, len(rows) if singly else 1):
            with torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(training.precision, device)):
                value = loss(examples.batch(part, device))
            (value * len(part) / len(rows)).backward()
        if training.clip:
            nn.utils.clip_grad_norm_(parameters, training.clip)
        optimizer.step()

    with kernel_choice(device, deterministic=False):  # stock too is faster without cuDNN's attention
        return time_epoch(step, examples, training.batch_size)


def probe(forward: Callable[[Batch], Tensor], examples: Examples, device: torch.device) -> np.ndarray:
    """Logits of two short notes of unequal length, by which the two sides are checked to be one model."""
    with torch.no_grad(), kernel_choice(device, deterministic=True):
        return forward(Batch.of([examples.tokens[0][:300], examples.tokens[1][:170]], device)).cpu().numpy()


def close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, atol=1e-3)
