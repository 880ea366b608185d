"""Hash what DVC cannot watch: each stage's installed code, and the users' files that its settings name."""

import os
import uuid
from pathlib import Path
from typing import Any

from icdlab.data.source_files import source_files
from icdlab.data.source_settings import SourceSettings
from icdlab.files.atomic import atomic, read_json, write_json
from icdlab.files.hashing import hash_file, hash_modules, hash_value
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.pipeline import STAGES

MODELS = Path(__file__).parents[1] / "models"


def run(workspace: Workspace) -> None:
    source = workspace.section("source", SourceSettings)
    if source.sensitivity == "restricted" and workspace.root.stat().st_mode & 0o007:
        workspace.root.chmod(0o700)  # a clone does not keep the permissions that `init` gave
    contents = _Contents(workspace.home / at.PRIVATE / "file-hashes.json")

    def named(*keys: str) -> list[Path]:
        value: Any = workspace.params
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return [workspace.home / Path(str(value)).expanduser()] if value else []

    articles = named("knowledge", "articles")
    of_models = [path for name in workspace.params.get("models") or {} for path in named("models", name, "vocabulary")]
    encoders = [
        path for name in workspace.params.get("models") or {} for path in named("models", name, "encoder", "name")
    ]
    files = {
        "plan": of_models,
        "extract": source_files(source),
        "cohort": named("cohort", "splits", "file") + (articles if named("cohort", "labels", "with_article") else []),
        "concepts": named("concepts", "vocabulary"),
        "features": articles + encoders,
    }
    # The table of models imports them by name, which the hash of a stage's modules does not follow.
    models = [
        ".".join(("icdlab.models", *path.relative_to(MODELS).with_suffix("").parts)) for path in MODELS.rglob("*.py")
    ]
    extras = {"plan": hash_modules(*models), "register": _tracking_state(workspace.home)}
    for stage in STAGES:
        inputs = [contents.hash(path) for path in files.get(stage, [])]
        with atomic(workspace / at.FINGERPRINTS / stage) as scratch:
            scratch.write_text(hash_value(hash_modules(f"icdlab.stages.{stage}"), inputs, extras.get(stage)) + "\n")
    contents.save()


def _tracking_state(home: Path) -> list[str]:
    """Changes when the MLflow store is gone or has moved, or `mlflow run` has opened a run in it."""
    marker = home / at.PRIVATE / "tracking-state"
    if "MLFLOW_RUN_ID" in os.environ or not (marker.exists() and (home / "mlflow.db").exists()):
        write_json(marker, uuid.uuid4().hex)
    return [str(home), read_json(marker)]


class _Contents:
    """Hashes of files and folders. A file is read again only when its size or time has changed."""

    def __init__(self, memory: Path) -> None:
        self.memory = memory
        self.known: dict[str, list[Any]] = read_json(memory) if memory.exists() else {}

    def hash(self, path: Path) -> Any:
        if path.is_dir():
            return {child.name: self.hash(child) for child in path.iterdir() if not child.name.startswith(".")}
        if not path.exists():
            return None
        state = [path.stat().st_size, path.stat().st_mtime_ns]
        if self.known.get(str(path), [])[:2] != state:
            self.known[str(path)] = [*state, hash_file(path)]
        return self.known[str(path)][2]

    def save(self) -> None:
        write_json(self.memory, self.known, indent=None)
