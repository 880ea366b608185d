"""From a model's name to its recipe."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_value
from icdlab.models.base import Recipe
from icdlab.models.own import OwnCode
from icdlab.models.table import MODELS, RECIPES, WRAPPERS
from icdlab.settings import Settings, merge, parse

FOLDER = Path(__file__).parent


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


def model_files(name: str, code: OwnCode | None = None) -> list[Path]:
    """The files of the table's models that this one is or extends. What models share is not among them."""
    modules = {base.__module__ for base in recipe_class(name, code).__mro__}
    listed = [path for path in (*RECIPES.values(), *WRAPPERS.values()) if _module(path) in modules]
    stems = [FOLDER / path.partition(".")[0] for path in listed]
    return [file for stem in stems for file in (sorted(stem.rglob("*.py")) or [stem.with_suffix(".py")])]


def code_hash(name: str, code: OwnCode | None = None) -> str:
    return hash_value([file.read_text(encoding="utf-8") for file in model_files(name, code)], code and code.hash)


def _module(path: str) -> str:
    return f"icdlab.models.{path.rpartition('.')[0]}"


def _imported(path: str) -> type[Recipe]:
    return getattr(import_module(_module(path)), path.rpartition(".")[2])
