"""LAAT (Vu et al. 2020): H = BiLSTM(words), then label attention with keys tanh(H P).

The defaults are ShifaMind's appendix F. The two directions run as dense LSTMs, each note reversed
by its own length: packed sequences give the same states and are hundreds of times slower on a CPU.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from icdlab.models.parts.heads import LabelAttention
from icdlab.models.parts.words import Body, WordRecipe
from icdlab.training.settings import TrainingSettings


class Laat(WordRecipe):
    hidden: int = Field(512, ge=1)  # per direction
    attention: int = Field(512, ge=1)
    dropout: float = Field(0.3, ge=0, lt=1)
    freeze_vectors: bool = True
    training: TrainingSettings = TrainingSettings(
        batch_size=8, epochs=50, schedule="plateau", patience=5, select_by="micro_f1"
    )

    def body(self) -> Body:
        return BiLstm(self.words.size, self.hidden)

    def head(self, width: int, labels: int) -> LabelAttention:
        return LabelAttention(width, labels, self.attention, deviation=0.03)


class BiLstm(Body):
    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(size, hidden, batch_first=True) for _ in range(2))
        self.width = 2 * hidden

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        notes, width = mask.shape
        places = torch.arange(width, device=mask.device)
        mirrored = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places)
        order = (mirrored + width * torch.arange(notes, device=mask.device)[:, None]).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).view(notes, width, -1)

        return torch.cat([self.ahead(vectors)[0], reverse(self.back(reverse(vectors))[0])], dim=-1)
