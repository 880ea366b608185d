"""How a network is trained."""

from typing import Literal

from pydantic import Field, field_validator

from icdlab.evaluation.metrics import LOWER_IS_BETTER, METRICS
from icdlab.settings import Settings


class TrainingSettings(Settings):
    """The optimiser is AdamW, which without weight decay is Adam."""

    lr: float = Field(1e-3, gt=0)
    head_lr: float | None = Field(None, gt=0)  # for everything after the encoder; `lr` unless given
    weight_decay: float = Field(0.0, ge=0)
    eps: float = Field(1e-8, gt=0)
    clip: float | None = Field(None, gt=0)
    batch_size: int = Field(16, ge=1)  # notes per optimiser step
    pass_tokens: int | None = Field(None, ge=1)  # a batch is accumulated over passes of at most this size
    epochs: int = Field(20, ge=1)
    schedule: Literal["constant", "linear", "plateau"] = "constant"
    warmup: float = Field(0.0, ge=0)  # steps, or below 1 a share of all steps
    plateau_factor: float = Field(0.9, gt=0, le=1)  # LAAT's
    plateau_patience: int = Field(2, ge=0)
    select_by: str = "macro_f1"  # on validation at 0.5, or `last`
    patience: int | None = Field(None, ge=1)  # epochs without a better one before stopping
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    deterministic: bool = True  # on a GPU, False is faster, and the same seed then gives a slightly different model
    start_at_prevalence: bool = False  # set each code's bias to its log-odds in train

    @field_validator("select_by")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in (choices := [*(m for m in METRICS if m not in LOWER_IS_BETTER), "last"]):
            raise ValueError(f"choose from {', '.join(choices)}")
        return name
