"""Links through which DVC watches the user's files.

`dvc.yaml` cannot name those files itself: DVC refuses to run a stage whose dependency is missing, as it is in a
colleague's clone.
"""

import os
from pathlib import Path

from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import source_of
from icdlab.files.atomic import remove
from icdlab.files.named import NamedFiles
from icdlab.workspace import layout as at
from icdlab.workspace.inputs import inputs_of, swept_models
from icdlab.workspace.layout import Workspace


def link_inputs(workspace: Workspace) -> None:
    _link_source(workspace)
    files = sorted({definition.file for definition in swept_models(workspace).values() if definition.file})
    _link_files(workspace / at.LINKED_MODELS, {Path(file): workspace.tracked(file) for file in files})


def _link_source(workspace: Workspace) -> None:
    """DVC follows a link to a folder only at the top. There, it also sees the files that are added."""
    place, inputs = workspace / at.LINKED_SOURCE, inputs_of(workspace, "extract")
    paths = [NamedFiles(workspace.home).locate(own.path) for own in inputs]
    if len(paths) == 1 and (paths[0].is_file() or _is_read_whole(paths[0], workspace)):
        remove(place)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(paths[0])
        return
    links = {
        Path(str(number), file.relative_to(path.parent)): file
        for number, (own, path) in enumerate(zip(inputs, paths, strict=True))
        if path.exists()
        for file in own.files(path)
    }
    _link_files(place, links)


def _is_read_whole(folder: Path, workspace: Workspace) -> bool:
    source = source_of(workspace.written("source", SourceSettings))
    return source.reads_whole_folders and folder.is_dir() and not any(child.is_dir() for child in folder.iterdir())


def _link_files(folder: Path, links: dict[Path, Path]) -> None:
    remove(folder)
    folder.mkdir(parents=True)
    (folder / "README").write_text(
        "DVC watches the files that the links here lead to.\n"
    )  # it warns of an empty folder
    for name, file in links.items():
        if file.exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # Within a workspace the link is relative, so that it survives a move.
            inside = file.is_relative_to(folder.parents[2])
            (folder / name).symlink_to(os.path.relpath(file, (folder / name).parent) if inside else file)
