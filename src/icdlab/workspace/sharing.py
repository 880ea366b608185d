"""The `sharing` section of `params.yaml`: where restricted data may go beyond this machine."""

import re
from pathlib import Path
from typing import Literal

from icdlab.data.source_settings import SourceSettings
from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic
from icdlab.settings import Sensitivity, Settings
from icdlab.workspace.layout import PIPELINE, Workspace

Destination = Literal["cluster", "tracker", "dvc_remote"]
RECEIVES = {
    "cluster": "resources.address would send notes to the cluster and its storage",
    "tracker": "tracking.uri would send models, and their vocabularies, to that server",
}


class SharingSettings(Settings):
    cluster: bool = False
    tracker: bool = False
    dvc_remote: bool = False

    def allows(self, destination: Destination, sensitivity: Sensitivity) -> bool:
        return sensitivity != "restricted" or bool(getattr(self, destination))

    def require(self, destination: Destination, sensitivity: Sensitivity) -> None:
        if not self.allows(destination, sensitivity):
            raise IcdlabError(
                f"this data is restricted, and {RECEIVES[destination]}. "
                f"If its terms allow that, set sharing.{destination} to true in params.yaml"
            )


def require_tracker(workspace: Workspace, sensitivity: Sensitivity) -> None:
    if workspace.tracker.server:
        workspace.section("sharing", SharingSettings).require("tracker", sensitivity)


def protect(workspace: Workspace) -> None:
    """Close a workspace before restricted data is read into it."""
    if workspace.section("source", SourceSettings).sensitivity == "restricted":
        if workspace.root.stat().st_mode & 0o007:
            workspace.root.chmod(0o700)  # a clone does not keep the permissions that `init` gave
        set_push(workspace / PIPELINE, workspace.section("sharing", SharingSettings).dvc_remote)


def set_push(pipeline: Path, allowed: bool) -> None:
    """DVC takes an output's `push` from `dvc.yaml` alone. Only those words change, so users' own edits stay."""
    text = pipeline.read_text(encoding="utf-8")
    changed = re.sub(r"\bpush: (true|false)\b", f"push: {str(allowed).lower()}", text)
    if changed != text:
        with atomic(pipeline) as scratch:
            scratch.write_text(changed, encoding="utf-8")
