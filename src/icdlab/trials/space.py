"""One model's entry in the `search` section, and what its search found."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from icdlab.files.records import Record
from icdlab.settings import Settings

SEARCH_RECORD = "search.json"


class Range(Settings):
    choice: tuple[Any, ...] | None = Field(None, min_length=1)
    uniform: tuple[float, float] | None = None
    log: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        bounds = self.uniform or self.log
        if sum(map(bool, (self.choice, self.uniform, self.log))) != 1 or (bounds and bounds[0] >= bounds[1]):
            raise ValueError("give one of choice: [a, b, ...], uniform: [low, high] and log: [low, high]")
        return self


class SearchSettings(Settings):
    space: dict[str, Range] = Field(min_length=1)  # keyed by dotted setting, such as `training.lr`
    trials: int = Field(12, ge=1)
    metric: Literal["map", "macro_f1", "micro_f1"] = "map"  # on validation, after each epoch
    grace_epochs: int = Field(2, ge=1)  # before a trial may be stopped early

    def corners(self) -> dict[str, tuple[Any, ...]]:
        return {key: r.choice or r.uniform or r.log or () for key, r in self.space.items()}


class TriedSettings(Record):
    settings: dict[str, Any]  # by dotted name
    score: float
    epochs: int | None


class SearchRecord(Record):
    metric: str
    winner: dict[str, Any]
    trials: list[TriedSettings]
