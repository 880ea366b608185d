"""From the `sweep`, `models` and `search` sections to the trials that they ask for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from icdlab.errors import IcdlabError
from icdlab.experiments.space import SearchSettings
from icdlab.features.building import describe_spec
from icdlab.models.table import MODELS, code_hash, recipe
from icdlab.settings import Settings, merge, nested

Changes = Mapping[str, Mapping[str, Any] | None]


class SweepSettings(Settings):
    run: tuple[str, ...] = Field(min_length=1)
    seeds: Annotated[int, Field(ge=1, le=1000)] | tuple[Annotated[int, Field(ge=0)], ...] = 3  # how many, or which
    keep_weights: Literal["best", "all"] = "best"  # of each variant's seeds, in the pipeline's output


@dataclass(frozen=True)
class Variant:
    name: str
    model: str
    parent: str | None
    seeds: list[int]
    seeded: bool
    uses_concepts: bool
    settings: dict[str, Any]
    features: dict[str, dict[str, Any]]
    code: str  # a hash of its modules
    search: dict[str, Any] | None


def plan(sweep: SweepSettings, models: Changes, searches: Mapping[str, SearchSettings]) -> list[Variant]:
    for name in models:
        if name not in {model.rpartition("+")[2] for model in MODELS if "+" in model}:
            _resolve(name, models)  # a mistyped name would otherwise be ignored
    if unknown := [name for name in searches if name not in sweep.run]:
        raise IcdlabError(f"search.{unknown[0]}: that model is not in sweep.run")
    seeds = list(range(sweep.seeds)) if isinstance(sweep.seeds, int) else list(dict.fromkeys(sweep.seeds))
    if not seeds:
        raise IcdlabError("sweep.seeds is empty")
    return [_variant(name, models, seeds, searches.get(name)) for name in dict.fromkeys(sweep.run)]


def _variant(name: str, models: Changes, seeds: list[int], search: SearchSettings | None) -> Variant:
    model, parent, changes = _resolve(name, models)
    settings = recipe(model, changes, f"models.{name}")
    for key, values in search.corners().items() if search else ():
        for value in values:
            if recipe(model, merge(changes, nested({key: value})), f"search.{name}").features() != settings.features():
                raise IcdlabError(f"search.{name}: {key} changes the shared features; compare its values as variants")
    return Variant(
        name=name,
        model=model,
        parent=parent,
        seeds=seeds if settings.seeded else [0],
        seeded=settings.seeded,
        uses_concepts=settings.uses_concepts,
        settings=settings.model_dump(mode="json"),
        features={role: describe_spec(spec) for role, spec in settings.features().items()},
        code=code_hash(model),
        search=search.model_dump(mode="json") if search else None,
    )


def _resolve(name: str, models: Changes, seen: tuple[str, ...] = ()) -> tuple[str, str | None, dict[str, Any]]:
    """A variant's model, its parent and its changes, with those that it inherits."""
    own = dict(models.get(name) or {})
    if "extends" in own:
        if name in (*seen, *MODELS) or not re.fullmatch(r"\w[\w+.-]{0,60}", name, re.ASCII):
            raise IcdlabError(f"models.{name}: a variant needs a new, plain name, and cannot extend itself")
        parent = str(own.pop("extends"))
        model, _, inherited = _resolve(parent, models, (*seen, name))
        return model, parent, merge(inherited, own)
    if name not in MODELS:
        variants = [key for key, changes in models.items() if "extends" in (changes or {})]
        raise IcdlabError(f"there is no model '{name}'; choose from {', '.join([*MODELS, *variants])}")
    backbone, _, wrapper = name.partition("+")
    if not wrapper:
        return name, None, own
    return name, backbone, merge(merge(models.get(backbone) or {}, models.get(wrapper) or {}), own)
