"""GKI-ICD (Zhang et al. 2025): cross attention that also trains on "guidelines" made of the gold codes.

    loss = BCE(note) + BCE(guideline) + lambda (1 - cos(e_note, e_guideline)) + alpha R-Drop

A guideline strings together, in random order, each gold code's hierarchy and one of its names. The
cosine runs over gold codes. R-Drop compares two passes' softmax across codes, from the second epoch.
Queries and read-out start from the encoded descriptions. The defaults are ShifaMind's appendix F.

Departures: names are official titles and inclusion terms, since UMLS needs a licence. Padding is
masked. The first epoch makes one pass where the authors make two, as R-Drop is off then.
"""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from icdlab.data.corpus import Corpus
from icdlab.files.hashing import versions
from icdlab.knowledge.codes import CodeSystem
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ExplainedNetwork
from icdlab.models.parts.heads import CrossAttention
from icdlab.models.parts.transformer import CHUNKED_ROBERTA, EncoderSettings, TransformerEncoder, TransformerRecipe
from icdlab.training.batching import Batch
from icdlab.training.losses import bce
from icdlab.training.network import Output
from icdlab.training.settings import TrainingSettings


class GkiIcd(TransformerRecipe):
    encoder: EncoderSettings = CHUNKED_ROBERTA
    max_tokens: int = Field(3072, ge=8)
    similarity_weight: float = Field(0.5, ge=0)
    rdrop_weight: float = Field(10.0, ge=0)
    training: TrainingSettings = TrainingSettings(
        lr=5e-5, batch_size=8, epochs=12, schedule="linear", warmup=2000, select_by="last"
    )

    def text_tools(self, corpus: Corpus) -> dict[str, str]:
        return versions(*corpus.system.libraries)  # the guidelines are made of their terms

    def network(self, blueprint: Blueprint) -> GkiNetwork:
        return GkiNetwork(self, blueprint)


def guideline_lines(code: str, title: str, system: CodeSystem) -> list[str]:
    described = system.describe(code)
    return [", ".join([*described.ancestors, name]).lower() + ". " for name in (title, *described.terms)]


class GkiNetwork(ExplainedNetwork):
    encoder: TransformerEncoder

    def __init__(self, recipe: GkiIcd, blueprint: Blueprint) -> None:
        super().__init__()
        self.recipe, self.blueprint = recipe, blueprint
        self.encoder = TransformerEncoder(recipe, blueprint)
        self.head = CrossAttention(self.encoder.width, len(blueprint.labels))

    def initialise(self, data: TrainingData) -> None:
        blueprint, system = self.blueprint, data.corpus.system
        described = self.encoder.describe(blueprint.descriptions)
        self.head.queries.data.copy_(described)
        self.head.read_out.weight.data.copy_(described)
        self.lines = [
            blueprint.reader.ids(guideline_lines(code, title, system))
            for code, title in zip(blueprint.labels, blueprint.descriptions, strict=True)
        ]

    def forward(self, batch: Batch) -> Output:
        return self.head(self.encoder(batch))

    def guidelines(self, gold: Sequence[np.ndarray]) -> Batch:
        notes = []
        for codes in gold:
            choices = [self.lines[code] for code in codes[torch.randperm(len(codes)).numpy()]]
            lines = [options[int(torch.randint(len(options), ()))] for options in choices]
            notes.append([token for line in lines for token in line.tolist()][: self.limit])
        return Batch.of(notes, self.device)

    def losses(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        guidelines, repeats = self.guidelines(batch.gold), 2 if epoch and self.recipe.rdrop_weight else 1
        return self.weigh([(self(batch), self(guidelines)) for _ in range(repeats)], batch.targets)

    def weigh(self, passes: list[tuple[Output, Output]], targets: Tensor) -> dict[str, Tensor]:
        """From one or two passes of (note, guideline)."""

        def distance(note: Output, guideline: Output) -> Tensor:
            cosines = F.cosine_similarity(note.inner["vectors"].float(), guideline.inner["vectors"].float(), dim=-1)
            return ((1 - cosines) * targets).sum() / targets.sum().clamp_min(1)

        terms = [[bce(n.logits, targets), bce(g.logits, targets), distance(n, g)] for n, g in passes]
        raw, guide, similarity = (torch.stack(values).mean() for values in zip(*terms, strict=True))
        first, second = (note.logits.float().log_softmax(dim=-1) for note, _ in (passes[0], passes[-1]))
        rdrop = ((first.exp() - second.exp()) * (first - second)).mean() / 2
        total = raw + guide + self.recipe.similarity_weight * similarity + self.recipe.rdrop_weight * rdrop
        return {"loss": total, "raw_loss": raw, "guide_loss": guide, "similarity_loss": similarity, "rdrop_loss": rdrop}

    def output_bias(self) -> Tensor:
        return self.head.read_out.bias
