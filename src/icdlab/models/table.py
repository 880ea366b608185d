"""The table of models. A new model is one file and one line here."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_modules
from icdlab.models.base import Recipe
from icdlab.settings import Settings, merge, parse

# Modules are imported on use: models without torch then load without it, and editing one model's
# file changes no other's fingerprint.
RECIPES = {
    "tfidf": "tfidf.Tfidf",
    "caml": "caml.Caml",
    "multirescnn": "multirescnn.MultiResCnn",
    "dcan": "dcan.Dcan",
    "laat": "laat.Laat",
    "plm-icd": "plm_icd.PlmIcd",
    "kept": "kept.Kept",
    "gki-icd": "gki_icd.GkiIcd",
    "vanilla-cbm": "vanilla_cbm.VanillaCbm",
    "shifamind": "shifamind.ShifaMind",
    "ledger": "ledger.recipe.Ledger",
}
WRAPPERS = {"ksi": "ksi.Ksi", "mcda": "mcda.Mcda"}
BACKBONES = ("caml", "multirescnn", "dcan", "laat")
MODELS = (*RECIPES, *(f"{backbone}+{wrapper}" for backbone in BACKBONES for wrapper in WRAPPERS))


@cache
def recipe_class(name: str) -> type[Recipe]:
    if name not in MODELS:
        raise IcdlabError(f"there is no model '{name}'; choose from {', '.join(MODELS)}")
    backbone, _, wrapper = name.partition("+")
    if not wrapper:
        return _imported(RECIPES[name])
    # The backbone comes first for its defaults. It leaves `network` and `features` to the wrapper.
    return type(name, (recipe_class(backbone), _imported(WRAPPERS[wrapper])), {"__module__": __name__})


def recipe(name: str, changes: Mapping[str, Any] | None = None, where: str | None = None) -> Recipe:
    """A model's defaults with `changes` laid over them. `where` names those in an error."""
    kind = recipe_class(name)
    nested = {key: f.default.model_dump() for key, f in kind.model_fields.items() if isinstance(f.default, Settings)}
    return parse(kind, merge(nested, changes or {}), where or name)


def code_hash(name: str) -> str:
    """Changes when any module that this model uses does."""
    return hash_modules(*(base.__module__ for base in recipe_class(name).__mro__ if base.__module__ != __name__))


def _imported(path: str) -> type[Recipe]:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"icdlab.models.{module}"), name)
