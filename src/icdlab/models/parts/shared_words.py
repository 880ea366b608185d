"""A batch's notes as bags of the words that notes and articles share."""

import torch
from torch import Tensor, nn

from icdlab.features.articles import ArticleSpec, load_articles
from icdlab.features.spec import FeatureSpec
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint, NetworkRecord
from icdlab.models.parts.words import WordRecipe


class ArticleRecipe(WordRecipe):
    """Comes before a word model among a recipe's bases, and adds the codes' articles to it."""

    def features(self) -> dict[str, FeatureSpec]:
        return super().features() | {"articles": ArticleSpec(words=self.words)}

    def network_record(self, data: TrainingData) -> NetworkRecord:
        return super().network_record(data).replace(shared_words=len(load_articles(data.features["articles"])[0]))


class SharedWords(nn.Module):
    """Shared words are numbered from 1. Padding and all other words are 0."""

    number: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.count = blueprint.record.shared_words
        self.register_buffer("number", torch.zeros(blueprint.reader.size, dtype=torch.long))

    def initialise(self, data: TrainingData) -> None:
        self.number[load_articles(data.features["articles"])[0]] = torch.arange(1, self.count + 1)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Each note's distinct shared words and their counts, both B x D and padded with 0."""
        counts = torch.zeros(len(ids), self.count + 1, device=ids.device)
        counts.scatter_add_(1, self.number[ids], torch.ones_like(ids, dtype=counts.dtype))
        counts[:, 0] = 0
        # Counting them would wait for a GPU, so there D is as many as a note could have.
        most = int((counts > 0).sum(dim=1).max()) if ids.is_cpu else min(self.count, ids.shape[1])
        counts, words = counts.topk(max(1, most), dim=1, sorted=False)
        return words * (counts > 0), counts
