"""The `explain` section of `params.yaml`. Each measure runs on a seeded sample of the test split."""

from pydantic import Field

from icdlab.settings import Settings


class ExplainSettings(Settings):
    notes: int = Field(2000, ge=0)  # for the concept metrics
    masking_pairs: int = Field(1000, ge=0)  # (note, code) pairs for the concept-mask intervention
    pairs: int = Field(50, ge=0)  # (note, code) pairs for comprehensiveness and sufficiency
    words: tuple[int, ...] = Field((2, 5, 10, 20, 50), min_length=1)  # how many top words those hide or keep
    span_notes: int = Field(250, ge=0)  # for agreement with gold spans
    cases: int = Field(2, ge=0)
    seed: int = Field(42, ge=0)
