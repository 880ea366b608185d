"""From a model's name to its recipe."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_value
from icdlab.models.base import Recipe
from icdlab.models.own import OwnCode
from icdlab.models.table import MODELS, RECIPES, VERSIONS, WRAPPERS, as_stored
from icdlab.settings import Settings, merge, parse


@cache
def recipe_class(name: str, code: OwnCode | None = None) -> type[Recipe]:
    """With `code`, the name is that of a class in it, perhaps followed by a wrapper."""
    if not code and name not in MODELS:
        raise IcdlabError(f"there is no model '{name}'; choose from {', '.join(MODELS)}")
    backbone, _, wrapper = name.partition("+")
    if not wrapper:
        return code.recipe_class(name) if code else _imported(RECIPES[name])
    # The backbone comes first for its defaults. It leaves `network` and `features` to the wrapper.
    return type(name, (recipe_class(backbone, code), _imported(WRAPPERS[wrapper])), {"__module__": __name__})


def recipe(
    name: str, changes: Mapping[str, Any] | None = None, where: str | None = None, code: OwnCode | None = None
) -> Recipe:
    """A model's defaults with `changes` laid over them. `where` names those in an error."""
    kind = recipe_class(name, code)
    nested = {key: f.default.model_dump() for key, f in kind.model_fields.items() if isinstance(f.default, Settings)}
    return parse(kind, merge(nested, changes or {}), where or name)


def model_versions(name: str, code: OwnCode | None = None) -> list[str]:
    """Those of the table's models that this one is or extends, each as its name and version."""
    modules = {base.__module__ for base in recipe_class(name, code).__mro__}
    return [model_version(own) for own, path in (RECIPES | WRAPPERS).items() if _module(path) in modules]


def model_version(name: str) -> str:
    return f"{name} {VERSIONS.get(name, 1)}"


def declared_code(name: str, code: OwnCode | None = None) -> str:
    """What stands for a model's code in its trials' keys: versions for icdlab's own, and a hash for a user's file."""
    versions = model_versions(name, code)
    return hash_value(versions, code.hash) if code else as_stored(", ".join(versions))


def _module(path: str) -> str:
    return f"icdlab.models.{path.rpartition('.')[0]}"


def _imported(path: str) -> type[Recipe]:
    return getattr(import_module(_module(path)), path.rpartition(".")[2])
