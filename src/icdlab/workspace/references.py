"""From what a user calls a model to its folder."""

import os
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.experiments.registry import CHAMPION, MODEL_FOLDER, Registry
from icdlab.experiments.tracking import Tracker, TrackingSettings
from icdlab.workspace.layout import DOWNLOADS, Workspace


def tracker_of(workspace: Workspace) -> Tracker:
    settings = workspace.section("tracking", TrackingSettings)
    return Tracker(workspace.home, settings.name, settings.uri)


def model_folder(ref: str | os.PathLike[str] | None, near: Path) -> Path:
    if ref is not None:
        path = Path(ref).expanduser()
        for folder in (path, path / "model", path / MODEL_FOLDER):
            if (folder / "model.json").is_file():
                return folder
        if not isinstance(ref, str) or (path.is_dir() and os.sep in ref) or ref.startswith((".", os.sep, "~")):
            raise IcdlabError(f"{path} is not a saved model: it has no model.json")
    tracker = tracker_of(Workspace.around(near))
    with tracker.open() as client:
        registry = Registry(client, tracker.name)
        version = registry.resolve(str(ref or CHAMPION))
        return registry.download(version, tracker.home / DOWNLOADS) if tracker.server else registry.folder(version)
