"""KEPT (Yang et al. 2022), in the variant of ShifaMind's appendix F.

    input = [CLS] (description_l [MASK] [SEP]) for each code, note [SEP];  logit_l = w . H[mask_l] + b

Longformer attends globally from CLS and the masks. The original scores "yes" against "no" with the
language-model head instead. Departure: an encoder whose context is shorter than `max_tokens` reads
the note in windows, each with the prompt, and a code takes its highest logit.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from icdlab.errors import IcdlabError
from icdlab.models.neural import Blueprint
from icdlab.models.parts.attribution import INPUT_GRADIENT, ExplainedNetwork
from icdlab.models.parts.transformer import EncoderSettings, TransformerEncoder, TransformerRecipe
from icdlab.training.batching import Batch
from icdlab.training.device import to_device
from icdlab.training.network import Output
from icdlab.training.settings import TrainingSettings

MAX_PROMPT_SHARE = 0.75


class Kept(TransformerRecipe):
    encoder: EncoderSettings = EncoderSettings(name="whaleloops/keptlongformer")
    max_tokens: int = Field(4096, ge=8)  # with the prompt
    description_tokens: int = Field(32, ge=1)
    training: TrainingSettings = TrainingSettings(
        lr=1.5e-5, weight_decay=1e-3, eps=1e-7, batch_size=2, epochs=8, schedule="linear", select_by="micro_f1"
    )

    def network(self, blueprint: Blueprint) -> KeptNetwork:
        return KeptNetwork(self, blueprint)


class KeptNetwork(ExplainedNetwork):
    encoder: TransformerEncoder
    methods = (INPUT_GRADIENT,)

    def __init__(self, recipe: Kept, blueprint: Blueprint) -> None:
        super().__init__()
        reader, prompt, self.masks = blueprint.reader, list[int](), list[int]()
        for ids in reader.ids([description.lower() for description in blueprint.descriptions]):
            prompt += [*ids[: recipe.description_tokens].tolist(), reader.marker("mask"), reader.marker("sep")]
            self.masks.append(len(prompt) - 1)  # one further on, after CLS
        self.encoder = TransformerEncoder(recipe, blueprint, prompt)
        self.encoder.global_places += self.masks
        if len(prompt) > MAX_PROMPT_SHARE * self.encoder.chunk or not recipe.encoder.chunk_markers:
            raise IcdlabError(
                f"kept cannot fit its prompt: {len(self.masks)} codes take {len(prompt)} tokens of a context of "
                f"{self.encoder.chunk}, and every chunk must hold them. Use fewer codes, fewer description_tokens "
                "or a longer encoder, with chunk_markers on"
            )
        self.score = nn.Linear(self.encoder.width, 1)

    def forward(self, batch: Batch) -> Output:
        states, mask = self.encoder.chunk_states(batch)
        logits: Tensor = self.score(states.index_select(2, to_device(np.array(self.masks), states.device)))[..., 0]
        return Output(logits.masked_fill(~mask[:, :, :1], -torch.inf).amax(dim=1))
