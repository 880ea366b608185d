"""The `evaluation` section of `params.yaml`."""

from pydantic import Field, field_validator

from icdlab.evaluation.claims import Claim
from icdlab.evaluation.metrics import LOWER_IS_BETTER
from icdlab.evaluation.scoring import ALL_METRICS
from icdlab.settings import Settings


class EvaluationSettings(Settings):
    metric: str = "macro_f1_tuned"  # ranks models, and on validation chooses the champion
    reference: str | None = None  # is compared with each other model; the best on validation unless given
    replicates: int = Field(1000, ge=100, le=100_000)
    seed: int = Field(42, ge=0)
    claims: tuple[Claim, ...] = ()  # statements that the report judges

    @field_validator("metric")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in (choices := [metric for metric in ALL_METRICS if metric not in LOWER_IS_BETTER]):
            raise ValueError(f"choose from {', '.join(choices)}")
        return name
