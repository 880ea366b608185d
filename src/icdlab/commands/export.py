"""`icdlab export`."""

import shutil
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic_folder
from icdlab.models.manifest import describe_copy, read_manifest
from icdlab.report.model_paths import CARD
from icdlab.terminal import say
from icdlab.workspace.references import find_card, find_model
from icdlab.workspace.results import recorded_scope


def export(folder: Path, ref: str | None) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise IcdlabError(f"{folder} already exists; choose a new folder")
    found = find_model(ref, Path())
    card = (
        find_card(found.workspace, found.model)
        if found.workspace and found.model
        else found.folder.parent.parent / CARD
    )
    with atomic_folder(folder.resolve()) as scratch:
        shutil.copytree(found.folder, scratch, copy_function=shutil.copyfile, dirs_exist_ok=True)
        if card and card.is_file():
            shutil.copyfile(card, scratch / CARD)
        own = read_manifest(found.folder).replace(scope=recorded_scope(found.folder))
        describe_copy(own, found.model.name if found.model else own.name, scratch)
    manifest = read_manifest(folder)
    trust = " --trust-code" if manifest.has_own_code else ""
    say(f"Exported {manifest.name}. Use it with: icdlab predict NOTES --model {folder}{trust}")
    if found.model and found.model.warning:
        say(found.model.warning, "bold red")
    if manifest.sensitivity == "restricted":
        say("It was trained on restricted data, and is as restricted as that data.", "yellow")
