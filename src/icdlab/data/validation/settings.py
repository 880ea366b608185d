"""The `validation` section of `params.yaml`."""

from pydantic import Field

from icdlab.settings import Settings


class ValidationSettings(Settings):
    min_split_size: int = Field(10, ge=1)
    split_tolerance: float = 0.05
    min_train_positives: int = 1
    max_prevalence: float = 0.99
    max_drift: float = 0.1
    max_shared_patients: int = 0
    max_duplicate_share: float = 0.01
    max_empty_share: float = 0.01
    min_join_coverage: float = 0.9
    min_concept_coverage: float = 0.5
    published: dict[str, int] = {}  # of `train`, `val`, `test`, `labels`: compared, never enforced
