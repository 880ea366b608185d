"""KSI (Bai and Vucetic 2019): a word model's logit, plus a score from the words that the note shares
with the code's article.

    e_l = E (x AND q_l);  g_l = sigmoid(G e_l);  logit_l = backbone_l + o . (g_l * e_l) + b

Only the note's own distinct words are gathered, so nothing is batch x labels x vocabulary. As in the
authors' code the backbone trains first, and then this branch with the backbone frozen.
"""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn

from icdlab.features.articles import load_articles
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ATTENTION, ATTENTION_GRADIENT, Weigher
from icdlab.models.parts.shared_words import ArticleRecipe, SharedWords
from icdlab.models.parts.words import LabelAttentionNetwork
from icdlab.training.batching import Batch
from icdlab.training.network import Output


class Ksi(ArticleRecipe):
    ksi_size: int = Field(100, ge=1)
    two_stage: bool = True  # False trains both at once, as the MCDA paper describes it

    def network(self, blueprint: Blueprint) -> KsiNetwork:
        return KsiNetwork(self, blueprint)


class Intersection(nn.Module):
    in_article: Tensor  # (1 + shared words) x L

    def __init__(self, words: int, labels: int, size: int) -> None:
        super().__init__()
        self.register_buffer("in_article", torch.zeros(words + 1, labels, dtype=torch.bool))
        self.embedding = nn.Embedding(words + 1, size)
        nn.init.uniform_(self.embedding.weight, -(words**-0.5), words**-0.5)  # a linear layer's default
        self.gate, self.score = nn.Linear(size, size), nn.Linear(size, 1)

    def initialise(self, data: TrainingData) -> None:
        labels, words = load_articles(data.features["articles"])[1].nonzero()
        self.in_article[words + 1, labels] = True

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """From distinct words B x D, the scores B x L and the gates B x L x size."""
        # Note by note, so that each words x codes matrix stays in the cache.
        notes = zip(words, self.embedding(words), strict=True)
        shared = torch.stack([self.in_article.index_select(0, own).float().T @ vectors for own, vectors in notes])
        gates = torch.sigmoid(self.gate(shared))
        return self.score(gates * shared)[..., 0], gates


class KsiNetwork(LabelAttentionNetwork):
    methods = (ATTENTION, ATTENTION_GRADIENT, "article-words")

    def __init__(self, recipe: Ksi, blueprint: Blueprint) -> None:
        super().__init__(recipe, blueprint)
        self.shared = SharedWords(blueprint)
        self.branch = Intersection(self.shared.count, len(blueprint.labels), recipe.ksi_size)
        self.phases = 2 if recipe.two_stage else 1
        self.backbone_only = self.backbone_frozen = False

    def enter_phase(self, phase: int) -> None:
        self.backbone_only, self.backbone_frozen = self.phases == 2 and phase == 0, phase == 1
        self.branch.requires_grad_(not self.backbone_only)
        if self.backbone_frozen:
            self.encoder.requires_grad_(False)
            self.head.requires_grad_(False)

    def forward(self, batch: Batch) -> Output:
        output = super().forward(batch)
        if not self.backbone_only:
            output.logits = output.logits + self.branch(self.shared(batch.ids)[0])[0]
        return output

    def explain(self, batch: Batch, method: str) -> tuple[Tensor, Weigher]:
        """With the gate held fixed, a word of the intersection adds o . (g_l * E_w)."""
        if method != "article-words":
            return super().explain(batch, method)

        def weigh(note: int, columns: Sequence[int]) -> Tensor:
            words, gates = self.shared.number[batch.ids[note]], self.branch(self.shared(batch.ids[[note]])[0])[1]
            added = (gates[0, columns] * self.branch.score.weight) @ self.branch.embedding(words).T
            return added * self.branch.in_article[words][:, columns].T

        return super().explain(batch, ATTENTION)[0], weigh
