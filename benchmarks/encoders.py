"""Transformer cases. The baselines put icdlab's own heads on stock encoders with SDPA."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.case import Case
from benchmarks.inputs import make_cohort
from benchmarks.networks import MORE, ON_GPU, close, probe, timed_on_device, train_ours, train_plainly, untrained
from icdlab.models.parts.heads import Encoded
from icdlab.models.recipes import recipe
from icdlab.training.batching import Batch, length_mask
from icdlab.training.device import kernel_choice

MODERNBERT = {"name": "answerdotai/ModernBERT-base"}
# On a CPU, half of the paper's batch takes half a minute.
SHIFAMIND = recipe("shifamind", {"encoder": MODERNBERT, "training": {"batch_size": 8 if ON_GPU else 4}})
PLM_ICD = recipe(
    "plm-icd", {"encoder": {"name": "FacebookAI/roberta-base" if ON_GPU else "sentence-transformers/all-MiniLM-L6-v2"}}
)


def prepare(folder: Path, seed: int) -> None:
    make_cohort(folder, seed, 60)


def stock(network: torch.nn.Module, chunk: int | None) -> None:
    """Swap icdlab's encoder for the usual code around the same weights."""
    encoder, reader = network.encoder, network.encoder.reader
    for module in encoder.modules():
        if isinstance(module, torch.nn.Dropout):
            module.__class__ = torch.nn.Dropout

    def forward(batch: Batch) -> Encoded:
        ids = F.pad(batch.ids, (1, 1), value=reader.marker("cls")).scatter(
            1, batch.lengths[:, None] + 1, reader.marker("sep")
        )
        ids = F.pad(ids, (0, -ids.shape[1] % (chunk or 1)))
        mask, width = length_mask(batch.lengths + 2, ids.shape[1]), chunk or ids.shape[1]
        states = encoder.backbone(ids.view(-1, width), mask.view(-1, width).long())[0].view(*ids.shape, -1)
        return Encoded(states, mask, states[:, 0])

    encoder.forward = forward


def predict(folder: Path, seed: int, ours: bool, precision: str) -> tuple[float, np.ndarray]:
    settings = recipe("shifamind", {"encoder": MODERNBERT, "training": {"precision": precision}})
    model, examples = untrained(folder, seed, settings, 4 * MORE)
    network, notes = model.network.eval(), examples.notes(examples.train)
    if not ours:
        stock(network, None)

    def plainly(notes: list[np.ndarray]) -> np.ndarray:
        """On a CPU note by note, and on a GPU in batches of similar length."""
        order, size = np.argsort(list(map(len, notes))), 8 if ON_GPU else 1
        groups = ([notes[index] for index in order[start : start + size]] for start in range(0, len(notes), size))
        precision = torch.autocast(network.device.type, torch.bfloat16, enabled=model.bf16)
        with torch.no_grad(), precision, kernel_choice(network.device, deterministic=False):
            logits: list[Tensor] = [network(Batch.of(group, network.device)).logits for group in groups]
        return torch.cat(logits).float().sigmoid().cpu().numpy()[np.argsort(order)]

    run = (lambda notes: model.predict_tokens(notes).matrix) if ours else plainly
    run(notes if ON_GPU else [notes[0][:200]])
    return timed_on_device(lambda: run(notes))


def train(folder: Path, seed: int, ours: bool, chunk: int | None) -> tuple[float, np.ndarray]:
    settings = PLM_ICD if chunk else SHIFAMIND
    model, examples = untrained(folder, seed, settings, (24 if chunk else 4) * MORE)
    network = model.network.eval()
    if not ours:
        stock(network, chunk)
    logits = probe(lambda batch: network(batch).logits, examples, network.device)
    if ours:
        return train_ours(model, examples, settings), logits
    return train_plainly(
        network, lambda batch: network.losses(batch, 0)["loss"], examples, settings.training, not ON_GPU
    ), logits


def near(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, atol=0.03)  # bf16 has three digits


def both(side, agree, **options) -> Case:
    return Case(prepare, partial(side, ours=True, **options), partial(side, ours=False, **options), agree)


CASES = {
    "encoder-predict": both(predict, near, precision="auto"),
    "encoder-predict-fp32": both(predict, close, precision="fp32"),
    "encoder-train": both(train, close, chunk=None),
    "chunked-train": both(train, close, chunk=128),
}
