"""An extract stands in for raw files that are not on this machine, as long as nothing else about the source changes."""

from pathlib import Path

from icdlab.data.extract import EXTRACT_RECORD, TABLES, ExtractRecord
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import extract_source
from icdlab.errors import IcdlabError
from icdlab.files.atomic import link_tree
from icdlab.files.hashing import hash_value
from icdlab.workspace import layout as at
from icdlab.workspace.inputs import absent_inputs, hash_inputs
from icdlab.workspace.layout import Workspace


def extract_key(workspace: Workspace) -> str:
    source = workspace.written("source", SourceSettings)
    settings = source.model_dump(mode="json", exclude_defaults=True, exclude={"open_paths"})
    return hash_value(settings, hash_inputs(workspace, "extract").hashes)


def set_extract_aside(workspace: Workspace) -> None:
    """If it could not be made again, since DVC deletes an output before it runs its stage."""
    folder = workspace / at.EXTRACT
    is_whole = all((folder / name).exists() for name in (EXTRACT_RECORD, *TABLES))
    if (
        is_whole
        and absent_inputs(workspace, "extract")
        and (key := ExtractRecord.read(folder / EXTRACT_RECORD).made_from)
    ):
        workspace.store.share(folder, workspace.store.extract(key))


def make_extract(workspace: Workspace, out: Path) -> ExtractRecord:
    key, absent = extract_key(workspace), absent_inputs(workspace, "extract")
    if not absent:
        return extract_source(workspace.section("source", SourceSettings), out, key)
    if not workspace.store.extract(key).exists():
        raise IcdlabError(
            f"{absent[0]} is not here, and nothing that was made of it fits: another of the source's files or "
            "settings has changed, or `dvc pull` has not been run. Bring that file back, or undo the change"
        )
    link_tree(workspace.store.extract(key), out)
    return ExtractRecord.read(out / EXTRACT_RECORD)
