"""What a sweep's names stand for: each variant's best seed, and the best variant."""

from icdlab.files.records import Record
from icdlab.models.manifest import model_name


class ModelRef(Record):
    """A trained model, wherever its files are."""

    key: str
    variant: str
    seed: int
    warning: str | None = None  # for whoever uses it

    @property
    def name(self) -> str:
        return model_name(self.variant, self.key)

    def __str__(self) -> str:
        return f"{self.name} (seed {self.seed})"


class Selection(Record):
    metric: str
    best: ModelRef  # on validation
    variants: dict[str, ModelRef]
