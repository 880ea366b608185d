"""The user's files that each stage reads, and their hashes.

A file that is not on this machine, as in a colleague's clone, keeps the hash that it was last seen with. One that
was never seen is a mistake in the settings.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from icdlab.data.given_splits import id_files
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import source_of
from icdlab.errors import IcdlabError
from icdlab.files.hashing import hash_file
from icdlab.files.named import NamedFiles, files_under, hash_contents
from icdlab.files.records import Record
from icdlab.settings import flat
from icdlab.trials.variants import Definition, define
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.own_models import model_section

MAX_FILE_NAME = 255


class InputHashes(Record):
    hashes: dict[str, str] = {}  # by path, as the settings have it


@dataclass(frozen=True)
class Input:
    setting: str
    path: Path  # as it is written
    files: Callable[[Path], list[Path]] = files_under  # that are read, at or below it


def inputs_of(workspace: Workspace, stage: str) -> list[Input]:
    settings = flat(workspace.params)

    def named(*keys: str) -> list[Input]:
        return [Input(key, Path(str(settings[key]))) for key in keys if settings.get(key)]

    if stage == "extract":
        source = workspace.written("source", SourceSettings)
        paths = [Input("source.paths", path, source_of(source).files) for path in source.paths]
        paths += [Input("source.reviewed", path) for path in source.reviewed]
        return paths + named("source.titles", "source.evidence")
    if stage == "cohort":
        articles = named("knowledge.articles") if settings.get("cohort.labels.with_article") else []
        return [replace(own, files=id_files) for own in named("cohort.splits.file")] + articles
    if stage == "concepts":
        return named("concepts.vocabulary")
    return named("knowledge.articles") + list(_named_by_models(workspace))


def swept_models(workspace: Workspace) -> dict[str, Definition]:
    run = flat(workspace.params).get("sweep.run")
    return {str(name): define(str(name), model_section(workspace)) for name in run} if isinstance(run, list) else {}


def named_files(workspace: Workspace, stage: str) -> NamedFiles:
    path = hashes_path(workspace, stage)
    return NamedFiles(workspace.home, InputHashes.read(path).hashes if path.exists() else {})


def hashes_path(workspace: Workspace, stage: str) -> Path:
    return workspace / at.INPUT_HASHES / f"{stage}.json"


def absent_inputs(workspace: Workspace, stage: str) -> list[Path]:
    return [own.path for own in inputs_of(workspace, stage) if not NamedFiles(workspace.home).locate(own.path).exists()]


def hash_inputs(workspace: Workspace, stage: str) -> InputHashes:
    files, memory, hashes = named_files(workspace, stage), _HashMemory(workspace.home / at.PRIVATE), {}
    for own in inputs_of(workspace, stage):
        path = files.locate(own.path)
        if not files.is_known(own.path):
            raise IcdlabError(f"{own.setting}: {path} does not exist")
        hashes[str(own.path)] = (
            hash_contents(path, own.files(path), memory.hash) if path.exists() else files.hash(own.path)
        )
    memory.save()
    return InputHashes(hashes=hashes)


def _named_by_models(workspace: Workspace) -> Iterator[Input]:
    """Any setting of a model in the sweep that names a file, since a user's own model may have such settings."""
    files = named_files(workspace, "features")
    for name, definition in swept_models(workspace).items():
        for key, value in flat(definition.changes).items():
            if (
                _may_be_path(value)
                and files.is_known(value)
                and (key.endswith(("encoder.name", "encoder", "start_from")) or not files.locate(value).is_dir())
            ):
                yield Input(f"models.{name}.{key}", Path(value))


def _may_be_path(value: Any) -> bool:
    return isinstance(value, str) and value.isprintable() and max(map(len, value.encode().split(b"/"))) <= MAX_FILE_NAME


class _KnownHash(Record):
    state: list[int]
    hash: str


class _KnownHashes(Record):
    files: dict[str, _KnownHash] = {}


class _HashMemory:
    """A file is read again only when the file system says that it has changed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "known-hashes.json"
        self.saved = _KnownHashes.read(self.path).files if self.path.exists() else {}
        self.known = dict(self.saved)

    def hash(self, file: Path) -> str:
        status = file.stat()
        state = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if str(file) not in self.known or self.known[str(file)].state != state:
            self.known[str(file)] = _KnownHash(state=state, hash=hash_file(file))
        return self.known[str(file)].hash

    def save(self) -> None:
        if self.known != self.saved:
            _KnownHashes(files=self.known).write(self.path, indent=None)
