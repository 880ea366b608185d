"""The starter that `--model starter` means outside a sweep: a saved model in the user's cache, made on first use."""

import os
from pathlib import Path

from filelock import FileLock

from icdlab.files.atomic import atomic_folder
from icdlab.files.cache import cache_folder
from icdlab.files.hashing import hash_value
from icdlab.files.named import NamedFiles
from icdlab.models.manifest import MANIFEST, Manifest, model_name
from icdlab.models.recipes import declared_code
from icdlab.models.starter.index import Index
from icdlab.models.starter.model import INDEX, RECORD, THRESHOLD, StarterRecord
from icdlab.models.starter.recipe import Starter
from icdlab.settings import parse

UNTRAINED = "none"  # in place of the hashes of a task


def ready_starter(name: str) -> Path:
    """`name` is `starter` or `starter-inpatient`."""
    recipe, key = _recipe(name)
    folder = cache_folder() / f"{name}-{key}"
    if not folder.exists():
        with FileLock(cache_folder() / "starter.lock"):
            if not folder.exists():
                _build(recipe, model_name(name, key), folder)
    return folder


def built_index() -> Index | None:
    """If starter has been used on this machine."""
    folder = cache_folder() / f"starter-{_recipe('starter')[1]}"
    return Index.load(folder / INDEX) if folder.exists() else None


def _recipe(name: str) -> tuple[Starter, str]:
    """With its key. Two variables stand in for a workspace's settings."""
    given = {key: os.environ.get(f"ICDLAB_STARTER_{key.upper()}") for key in ("encoder", "terms")}
    settings = {key: None if value == "none" else value for key, value in given.items() if value}
    recipe: Starter = parse(Starter, settings | {"setting": name.partition("-")[2] or "outpatient"}, name)
    return recipe, hash_value(
        recipe.model_dump(mode="json"), recipe.index.sources(NamedFiles()), declared_code("starter")
    )


def _build(recipe: Starter, name: str, folder: Path) -> None:
    with atomic_folder(folder) as out:
        (out / INDEX).mkdir()
        recipe.index.write(NamedFiles(), out / INDEX)
        StarterRecord(setting=recipe.setting).write(out / RECORD)
        Manifest(
            name=name,
            model="starter",
            settings=recipe.model_dump(mode="json"),
            threshold=THRESHOLD,
            titles={},
            system="icd10",
            language="en",
            sensitivity="open",
            data_hash=UNTRAINED,
            label_hash=UNTRAINED,
            split_hash=UNTRAINED,
        ).write(out / MANIFEST)
