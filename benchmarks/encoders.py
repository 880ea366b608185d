"""Transformer cases. The baselines put icdlab's own heads on stock encoders with SDPA."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.case import Case, timed
from benchmarks.inputs import make_cohort
from benchmarks.networks import close, probe, train_ours, train_plainly, untrained
from icdlab.models.parts.heads import Encoded
from icdlab.models.recipes import recipe
from icdlab.training.batching import Batch, length_mask
from icdlab.training.network import has_fast_bf16

MODERNBERT = {"name": "answerdotai/ModernBERT-base"}
# The paper's batch of eight, padded, would not fit in 24 GB.
IN_FOURS = recipe("shifamind", {"encoder": MODERNBERT, "training": {"batch_size": 4}})
PLM_ICD = recipe("plm-icd", {"encoder": {"name": "sentence-transformers/all-MiniLM-L6-v2"}})


def prepare(folder: Path, seed: int) -> None:
    make_cohort(folder, seed, 60)


def stock(network: torch.nn.Module, chunk: int | None) -> None:
    """Swap icdlab's encoder for the usual code around the same weights."""
    encoder, reader = network.encoder, network.encoder.reader
    encoder.backbone.set_attn_implementation("sdpa")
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
    model, examples = untrained(folder, seed, settings, 4)
    network, notes = model.network.eval(), examples.notes(examples.train)
    if not ours:
        stock(network, None)

    def one_by_one(notes: list[np.ndarray]) -> np.ndarray:
        with torch.no_grad(), torch.autocast(network.device.type, torch.bfloat16, enabled=model.bf16):
            logits: list[Tensor] = [network(Batch.of([note], network.device)).logits for note in notes]
        return torch.cat(logits).float().sigmoid().cpu().numpy()

    run = (lambda notes: model.predict_tokens(notes).matrix) if ours else one_by_one
    run([notes[0][:200]])
    return timed(lambda: run(notes))


def train(folder: Path, seed: int, ours: bool, chunk: int | None) -> tuple[float, np.ndarray]:
    settings = PLM_ICD if chunk else IN_FOURS
    model, examples = untrained(folder, seed, settings, 16 if chunk else 4)
    network = model.network.eval()
    if not ours:
        stock(network, chunk)
    logits = probe(lambda batch: network(batch).logits, examples, network.device)
    if ours:
        return train_ours(model, examples, settings), logits
    size, bf16 = settings.training.batch_size, has_fast_bf16(network.device)
    return train_plainly(network, lambda batch: network.losses(batch, 0)["loss"], examples, size, bf16), logits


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
