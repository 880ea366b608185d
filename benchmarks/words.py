"""Word models, against plain PyTorch in the same precision, on batches of notes of similar length."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.case import Case
from benchmarks.inputs import WORDS_PER_TOKEN, make_cohort, notes
from benchmarks.networks import ON_GPU, close, probe, timed_on_device, train_ours, train_plainly, untrained
from icdlab.models.recipes import recipe
from icdlab.training.batching import Batch, length_mask

WORDS = {"words": {"epochs": 1, "skip_gram": False}}
NOTES = {"caml": 512, "laat": 96}


class Plain(nn.Module):
    """CAML or LAAT, from the weights of icdlab's."""

    def __init__(self, network: nn.Module, is_laat: bool) -> None:
        super().__init__()
        encoder, self.head, self.is_laat = network.encoder, network.head, is_laat
        self.embedding, self.dropout, body = encoder.embedding, nn.Dropout(encoder.dropout.p), encoder.body
        if is_laat:
            self.body = nn.LSTM(100, body.width // 2, batch_first=True, bidirectional=True)
            self.body.load_state_dict(
                body.ahead.state_dict() | {f"{k}_reverse": v for k, v in body.back.state_dict().items()}
            )
        else:
            self.body = nn.Conv1d(100, body.width, 4, padding=2)
            self.body.load_state_dict(body.convolution.state_dict())

    def forward(self, batch: Batch) -> Tensor:
        vectors, head = self.dropout(self.embedding(batch.ids)), self.head
        if self.is_laat:
            states = self.body(vectors)[0]
        else:
            states = torch.tanh(self.body(vectors.transpose(1, 2))[:, :, :-1]).transpose(1, 2)
        keys = torch.tanh(states @ head.projection) if self.is_laat else states
        scores = (head.queries @ keys.transpose(1, 2)).masked_fill(
            ~length_mask(batch.lengths, states.shape[1])[:, None], -torch.inf
        )
        return ((scores.softmax(dim=-1) @ states) * head.read_out.weight).sum(dim=-1) + head.read_out.bias


def prepare(folder: Path, seed: int, codes: int = 50) -> None:
    corpus = make_cohort(folder, seed, 600, codes)
    texts = (text for text, _ in notes(seed, len(corpus.labels), scale=0.4))
    lines = (
        json.dumps({"title": code, "lead": text, "codes": [code]})
        for code, text in zip(corpus.labels, texts, strict=True)
    )
    (folder / "articles.jsonl").write_text("\n".join(lines))


def train(folder: Path, seed: int, name: str, ours: bool) -> tuple[float, np.ndarray]:
    settings = recipe(name, WORDS)
    model, examples = untrained(folder, seed, settings, NOTES[name] * (8 if ON_GPU else 1), WORDS_PER_TOKEN)
    network, device = model.network.eval(), model.network.device
    # Only the longer note is compared: without packing, padding runs into the baseline's backward LSTM.
    if ours:
        logits = probe(lambda batch: network(batch).logits, examples, device)[0]
        return train_ours(model, examples, settings), logits
    plain = Plain(network, name == "laat").to(device).eval()
    logits = probe(plain, examples, device)[0]

    def loss(batch: Batch) -> Tensor:
        return F.binary_cross_entropy_with_logits(plain(batch), batch.targets)

    return train_plainly(plain, loss, examples, settings.training, singly=False), logits


def train_ksi(folder: Path, seed: int, ours: bool) -> tuple[float, np.ndarray]:
    """The KSI branch alone, forward and backward in fp32: the backbone is the same on both sides."""
    model, examples = untrained(folder, seed, recipe("caml+ksi", WORDS), 256, WORDS_PER_TOKEN)
    network, branch = model.network, model.network.branch
    articles = branch.in_article.T.float().contiguous()

    def dense(batch: Batch) -> Tensor:
        bags = torch.zeros(len(batch.ids), articles.shape[1], device=network.device).scatter(
            1, network.shared.number[batch.ids], 1.0
        )
        shared = (bags[:, None] * articles) @ branch.embedding.weight
        return branch.score(torch.sigmoid(branch.gate(shared)) * shared)[..., 0]

    forward = (lambda batch: branch(network.shared(batch.ids)[0])[0]) if ours else dense

    def epoch() -> None:
        for batch in (examples.batch(rows, network.device) for rows in examples.epoch(32, 0, 0)):
            F.binary_cross_entropy_with_logits(forward(batch), batch.targets).backward()

    epoch()
    return timed_on_device(epoch)[0], probe(forward, examples, network.device)


CASES = {
    f"{name}-train": Case(prepare, partial(train, name=name, ours=True), partial(train, name=name, ours=False), close)
    for name in ("laat", "caml")
}
CASES["ksi-train"] = Case(
    partial(prepare, codes=344), partial(train_ksi, ours=True), partial(train_ksi, ours=False), close
)
