"""What a name in the `models` section stands for, with all that it inherits. No model's code is run here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.models.table import MODELS, WRAPPERS
from icdlab.settings import merge

ModelSection = Mapping[str, Mapping[str, Any] | None]
PLAIN_NAME = re.compile(r"\w[\w+.-]{0,60}", re.ASCII)
INHERIT = "inherit"  # in place of a setting that a variant takes from what it extends
RESERVED = ("champion", *MODELS, *WRAPPERS)


@dataclass(frozen=True)
class Definition:
    model: str  # a name in the table of models, or a class in `file`
    file: str | None  # the user's own, relative to the workspace
    parent: str | None  # the variant that this one changes or wraps
    changes: dict[str, Any]  # to the model's defaults


def define(name: str, models: ModelSection, seen: tuple[str, ...] = ()) -> Definition:
    own = _without_placeholders(models.get(name) or {})
    if "extends" in own or "recipe" in own:
        if name in (*seen, *RESERVED) or not PLAIN_NAME.fullmatch(name):
            raise IcdlabError(f"models.{name}: a variant needs a new, plain name, and cannot extend itself")
        if "recipe" in own:
            return _from_file(name, own)
        parent = str(own.pop("extends"))
        inherited = define(parent, models, (*seen, name))
        return replace(inherited, parent=parent, changes=merge(inherited.changes, own))
    backbone, _, wrapper = name.partition("+")
    if name not in MODELS and not (wrapper in WRAPPERS and "recipe" in (models.get(backbone) or {})):
        variants = [key for key, changes in models.items() if {"extends", "recipe"} & set(changes or ())]
        raise IcdlabError(f"there is no model '{name}'; choose from {', '.join([*MODELS, *variants])}")
    if not wrapper:
        return Definition(name, None, None, own)
    wrapped = define(backbone, models)
    changes = merge(merge(wrapped.changes, models.get(wrapper) or {}), own)
    return Definition(f"{wrapped.model}+{wrapper}", wrapped.file, backbone, changes)


def own_files(models: ModelSection) -> list[str]:
    """Every file of the user's that the section names."""
    files = (define(name, models).file for name, own in models.items() if "recipe" in (own or {}))
    return sorted({file for file in files if file})


def _without_placeholders(settings: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in settings.items() if value != INHERIT}
    return {key: _without_placeholders(value) if isinstance(value, Mapping) else value for key, value in own.items()}


def _from_file(name: str, own: dict[str, Any]) -> Definition:
    file, _, model = str(own.pop("recipe")).rpartition(":")
    path = PurePosixPath(file)
    if "extends" in own:
        raise IcdlabError(f"models.{name}: give either `recipe` or `extends`")
    if path.suffix != ".py" or not model.isidentifier():
        raise IcdlabError(f"models.{name}.recipe: write it as FILE.py:Class")
    if path.is_absolute() or ".." in path.parts or file.startswith("~"):
        raise IcdlabError(f"models.{name}.recipe: the file must be in the workspace, so that git keeps it")
    return Definition(model, str(path), None, own)
