"""From the `sweep`, `models` and `search` sections to the trials that they ask for."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from icdlab.errors import IcdlabError
from icdlab.features.building import PlannedFeature
from icdlab.files.records import Record
from icdlab.models.base import Recipe
from icdlab.models.own import OwnCode
from icdlab.models.recipes import declared_code, recipe
from icdlab.models.table import WRAPPERS
from icdlab.settings import Settings, merge, nested
from icdlab.trials.space import SearchSettings
from icdlab.trials.variants import ModelSection, define

ReadCode = Callable[[str], OwnCode]  # a file of the user's, by its path in the workspace


class SweepSettings(Settings):
    run: tuple[str, ...] = Field(min_length=1)
    seeds: Annotated[int, Field(ge=1, le=1000)] | tuple[Annotated[int, Field(ge=0)], ...] = 3  # how many, or which
    keep_weights: Literal["best", "all"] = "best"  # of each variant's seeds, in the pipeline's output


class Variant(Record):
    name: str
    model: str
    own_code: OwnCode | None
    code_hash: str  # what stands for its code in a key
    parent: str | None
    settings: dict[str, Any]
    seeds: list[int]
    search: SearchSettings | None

    @property
    def recipe(self) -> Recipe:
        return recipe(self.model, self.settings, code=self.own_code)

    @property
    def features(self) -> dict[str, PlannedFeature]:
        return {role: PlannedFeature.of(spec) for role, spec in self.recipe.features().items()}

    def changed(self, dotted: Mapping[str, Any]) -> Variant:
        """With some settings as a search proposes them."""
        changed = recipe(self.model, merge(self.settings, nested(dotted)), f"search.{self.name}", self.own_code)
        return self.replace(settings=changed.model_dump(mode="json"))


def plan(
    sweep: SweepSettings, models: ModelSection, searches: Mapping[str, SearchSettings], read_code: ReadCode
) -> list[Variant]:
    for name in models.keys() - WRAPPERS.keys():
        define(name, models)  # a mistyped name would otherwise be ignored
    if unknown := [name for name in searches if name not in sweep.run]:
        raise IcdlabError(f"search.{unknown[0]}: that model is not in sweep.run")
    seeds = list(range(sweep.seeds)) if isinstance(sweep.seeds, int) else list(dict.fromkeys(sweep.seeds))
    if not seeds:
        raise IcdlabError("sweep.seeds is empty")
    return [_variant(name, models, seeds, searches.get(name), read_code) for name in dict.fromkeys(sweep.run)]


def _variant(
    name: str, models: ModelSection, seeds: list[int], search: SearchSettings | None, read_code: ReadCode
) -> Variant:
    definition = define(name, models)
    code = read_code(definition.file) if definition.file else None
    settings = recipe(definition.model, definition.changes, f"models.{name}", code)
    variant = Variant(
        name=name,
        model=definition.model,
        own_code=code,
        code_hash=declared_code(definition.model, code),
        parent=definition.parent,
        settings=settings.model_dump(mode="json"),
        seeds=seeds if settings.seeded else [0],
        search=search,
    )
    for key, values in search.corners().items() if search else ():
        if any(variant.changed({key: value}).features != variant.features for value in values):
            raise IcdlabError(f"search.{name}: {key} changes the shared features; compare its values as variants")
    return variant
