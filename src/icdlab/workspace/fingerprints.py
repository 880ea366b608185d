"""A hash per stage of its installed code, and of the users' files that its settings name."""

import os
import uuid
from pathlib import Path
from typing import Any

from icdlab.data.source_files import source_files
from icdlab.data.source_settings import SourceSettings
from icdlab.files.atomic import atomic, read_json, write_json
from icdlab.files.hashing import hash_file, hash_modules, hash_value
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.pipeline import STAGES
from icdlab.workspace.references import tracker_of

MODELS = Path(__file__).parents[1] / "models"


def write_fingerprints(workspace: Workspace) -> None:
    # The table of models imports them by name, which the hash of a stage's modules does not follow.
    models = [".".join(("icdlab.models", *p.relative_to(MODELS).with_suffix("").parts)) for p in MODELS.rglob("*.py")]
    extras = _file_hashes(workspace) | {"plan": hash_modules(*models), "register": _tracking_state(workspace)}
    for stage in STAGES:
        with atomic(workspace / at.FINGERPRINTS / stage) as scratch:
            scratch.write_text(hash_value(hash_modules(f"icdlab.stages.{stage}"), extras.get(stage)) + "\n")


def _file_hashes(workspace: Workspace) -> dict[str, Any]:
    """By stage. Where a file is not on this machine, as in a colleague's clone, the last hashes stand."""
    path, contents = workspace / at.FILE_HASHES, _Contents(workspace.home / at.PRIVATE / "file-hashes.json")
    last, hashes = read_json(path) if path.exists() else {}, {}
    for stage, files in _named_files(workspace).items():
        absent = [file for file in files if not file.exists()]
        hashes[stage] = last.get(stage) if absent else list(map(contents.hash, files))
        if absent and hashes[stage]:
            say(f"{absent[0]} is not here, so what the {stage} stage made of it stands.", "yellow")
    contents.save()
    write_json(path, hashes)
    return hashes


def _named_files(workspace: Workspace) -> dict[str, list[Path]]:
    def named(*keys: str) -> list[Path]:
        value: Any = workspace.params
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return [workspace.home / Path(str(value)).expanduser()] if value else []

    source, models = workspace.section("source", SourceSettings), workspace.params.get("models") or {}
    articles = named("knowledge", "articles")
    vocabularies = [path for name in models for path in named("models", name, "vocabulary")]
    encoders = [path for name in models for path in named("models", name, "encoder", "name")]
    # A relative path that does not exist is a name on the hub.
    folders = [path for path in encoders if path.exists() or not path.resolve().is_relative_to(workspace.home)]
    return {
        "extract": [path for path in source.paths if not path.exists()] or source_files(source),
        "cohort": named("cohort", "splits", "file") + (articles if named("cohort", "labels", "with_article") else []),
        "concepts": named("concepts", "vocabulary"),
        "features": articles + vocabularies + folders,
    }


def _tracking_state(workspace: Workspace) -> list[str]:
    """Changes when the workspace's own MLflow store is gone or has moved, or `mlflow run` has opened a run."""
    tracker, marker = tracker_of(workspace), workspace.home / at.PRIVATE / "tracking-state"
    if "MLFLOW_RUN_ID" in os.environ or not (tracker.server or (marker.exists() and tracker.exists)):
        write_json(marker, uuid.uuid4().hex)
    return [tracker.uri, read_json(marker) if marker.exists() else ""]


class _Contents:
    """Hashes of files and folders. A file is read again only when its size or time has changed."""

    def __init__(self, memory: Path) -> None:
        self.memory = memory
        self.known: dict[str, list[Any]] = read_json(memory) if memory.exists() else {}

    def hash(self, path: Path) -> str:
        if path.is_dir():
            children = (child for child in path.iterdir() if child.exists() and not child.name.startswith("."))
            return hash_value({child.name: self.hash(child) for child in children})
        state = [path.stat().st_size, path.stat().st_mtime_ns]
        if self.known.get(str(path), [])[:2] != state:
            self.known[str(path)] = [*state, hash_file(path)]
        return str(self.known[str(path)][2])

    def save(self) -> None:
        write_json(self.memory, self.known, indent=None)
