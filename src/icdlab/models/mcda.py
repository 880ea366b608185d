"""MCDA (Wang et al. 2022): attention driven by LDA topics, in place of a word model's own head.

With topics T (K x V), the note's mixture p (K) and the articles' mixtures W (L x K):

    S = ReLU(Linear(T));  M = tanh(H W_c + b_c) S'
    note-specific   a^c_l = softmax_n sum_k M_nk p_k W_lk
    label-specific  a^l_l = softmax_n sum_k M_nk U_lk      U is trained, and starts as W
    logit_l = w_l . [a^c_l H ; a^l_l H] + b_l

The paper leaves the read-out open; here it is linear per code, as in the backbones. T, p and W are
fixed. Taken literally, the inputs of S are about 1/V and p_k W_lk about 1/K^2, which leaves the
note-specific attention uniform. So with `rescale` each topic is brought to unit length, and
p_k W_lk to sum to 1 over k, as a row of U does. Training logs that attention's entropy.
"""

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from icdlab.features.articles import ArticleSpec, TopicSpec, load_articles
from icdlab.features.spec import FeatureSpec
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import ATTENTION_GRADIENT
from icdlab.models.parts.heads import Encoded, ReadOut, attend
from icdlab.models.parts.shared_words import ArticleRecipe, SharedWords
from icdlab.models.parts.words import WordNetwork
from icdlab.training.batching import Batch
from icdlab.training.network import Output

INFERENCE_ROUNDS = 20


class Mcda(ArticleRecipe):
    topics: int = Field(100, ge=2)
    topic_iterations: int = Field(500, ge=1)
    rescale: bool = True
    # The paper's ablations. Its fifth, without concepts, is the backbone alone.
    label_specific: bool = True
    note_specific: bool = True
    note_topics: bool = True
    label_topics: bool = True

    @model_validator(mode="after")
    def _attends(self) -> Mcda:
        if not (self.label_specific or self.note_specific):
            raise ValueError("keep label_specific or note_specific")
        return self

    def features(self) -> dict[str, FeatureSpec]:
        spec = TopicSpec(articles=ArticleSpec(words=self.words), topics=self.topics, iterations=self.topic_iterations)
        return super().features() | {"topics": spec}

    def network(self, blueprint: Blueprint) -> McdaNetwork:
        return McdaNetwork(self, blueprint)


def infer_mixtures(word_topics: Tensor, counts: Tensor) -> Tensor:
    """LDA's variational inference (Blei et al. 2003) with the topics fixed: B x D x K and B x D to B x K."""
    prior = 1 / word_topics.shape[-1]
    gamma = torch.ones(len(counts), 1, word_topics.shape[-1], device=counts.device)
    with torch.autocast(counts.device.type, enabled=False):
        for _ in range(INFERENCE_ROUNDS):
            theta = torch.digamma(gamma).exp().clamp_min(1e-12)  # smaller values would be slow subnormals
            likelihood = (theta @ word_topics.transpose(1, 2)).clamp_min(1e-30)
            gamma = prior + theta * ((counts[:, None] / likelihood) @ word_topics)
    return F.normalize(gamma[:, 0], p=1, dim=-1)


class ConceptDrivenAttention(nn.Module):
    word_topics: Tensor  # (1 + shared words) x K: T transposed, under a row of zeros
    article_topics: Tensor  # W

    def __init__(self, recipe: Mcda, width: int, words: int, labels: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.register_buffer("word_topics", torch.zeros(words + 1, recipe.topics))
        self.register_buffer("article_topics", torch.zeros(labels, recipe.topics))
        self.topic_encoder, self.projection = nn.Linear(words, width), nn.Linear(width, width)
        if recipe.rescale:  # unit-length inputs then give topics states that differ from the start
            nn.init.normal_(self.topic_encoder.weight, std=4 * width**-0.5)
        self.label_topics = nn.Parameter(torch.zeros(labels, recipe.topics))
        self.read_out = ReadOut(labels, width * (recipe.label_specific + recipe.note_specific))

    def initialise(self, data: TrainingData) -> None:
        self.word_topics[1:] = torch.from_numpy(np.load(data.features["topics"] / "topics.npy")).T
        articles = load_articles(data.features["articles"])[1]
        for label, (start, end) in enumerate(zip(articles.indptr, articles.indptr[1:], strict=False)):
            topics = self.word_topics[1:][articles.indices[start:end]]
            self.article_topics[label] = infer_mixtures(topics[None], torch.tensor(articles.data[None, start:end]))[0]
        self.label_topics.data.copy_(self.article_topics)

    def forward(self, encoded: Encoded, note_topics: Tensor) -> Output:
        recipe, topics = self.recipe, self.word_topics[1:].T
        topic_states = torch.relu(self.topic_encoder(F.normalize(topics, dim=1) if recipe.rescale else topics))
        matches = torch.tanh(self.projection(encoded.states)) @ topic_states.T
        queries: dict[str, Tensor] = {}
        if recipe.note_specific:
            of_note = note_topics if recipe.note_topics else torch.ones_like(note_topics)
            of_label = self.article_topics if recipe.label_topics else torch.ones_like(self.article_topics)
            product = of_note[:, None] * of_label
            queries["note-attention"] = F.normalize(product, p=1, dim=-1) if recipe.rescale else product
        if recipe.label_specific:
            queries["label-attention"] = self.label_topics
        attention = {name: attend(query, matches, encoded.mask) for name, query in queries.items()}
        vectors = torch.cat([weights @ encoded.states for weights in attention.values()], dim=-1)
        return Output(self.read_out(vectors), attention)


class McdaNetwork(WordNetwork):
    def __init__(self, recipe: Mcda, blueprint: Blueprint) -> None:
        super().__init__(recipe, blueprint)
        self.shared = SharedWords(blueprint)
        self.head = ConceptDrivenAttention(recipe, self.encoder.width, self.shared.count, len(blueprint.labels))
        kinds = {"label-attention": recipe.label_specific, "note-attention": recipe.note_specific}
        self.methods = (*(name for name, present in kinds.items() if present), ATTENTION_GRADIENT)

    def forward(self, batch: Batch) -> Output:
        words, counts = self.shared(batch.ids)
        return self.head(self.encoder(batch), infer_mixtures(self.head.word_topics[words], counts))

    def losses(self, batch: Batch, epoch: int) -> dict[str, Tensor]:
        output = self(batch)
        losses = {"loss": self.loss(output, batch)}
        if "note-attention" in output.attention:  # as a share of the uniform distribution's entropy
            entropy = torch.special.entr(output.attention["note-attention"].detach().float()).sum(dim=-1).mean(dim=-1)
            losses["note_attention_entropy"] = (entropy / batch.lengths.clamp_min(2).log()).mean()
        return losses

    def output_bias(self) -> Tensor:
        return self.head.read_out.bias
