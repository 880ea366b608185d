"""The `sharing` section of `params.yaml`: where restricted data may go beyond this machine."""

from pathlib import Path
from typing import Literal

from icdlab.data.source_settings import SourceSettings
from icdlab.errors import IcdlabError
from icdlab.settings import Sensitivity, Settings
from icdlab.terminal import say
from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import last_run_with
from icdlab.workspace.pushing import set_push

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

    def pushes_only_while_open(self, sensitivity: Sensitivity) -> bool:
        return sensitivity == "open" and not self.dvc_remote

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
    source = workspace.section("source", SourceSettings)
    if source.sensitivity == "open":
        _require_said_of_these_files(workspace, source)
    if source.sensitivity == "restricted":
        if workspace.params["source"].get("sensitivity") == "synthetic":
            say("Only what icdlab invents is synthetic, so these notes count as restricted.", "yellow")
        if workspace.root.stat().st_mode & 0o007:
            workspace.root.chmod(0o700)  # a clone does not keep the permissions that `init` gave
        set_push(workspace, workspace.section("sharing", SharingSettings).dvc_remote)


def _require_said_of_these_files(workspace: Workspace, source: SourceSettings) -> None:
    """Where `open` was written by hand, it was said of the files that it was first run with."""
    last = last_run_with(workspace, "extract", "source") or {}
    earlier = [workspace.home / Path(path).expanduser() for path in last.get("paths") or ()]
    declared = [*source.open_paths, *(earlier if last.get("sensitivity") == "open" else ())]
    is_inherited = workspace.params["preset"].startswith("codiesp") and source.kind != "codiesp"
    others = [
        path
        for path in (*source.paths, *source.reviewed)
        if not any(path.resolve().is_relative_to(own.resolve()) for own in declared)
    ]
    if others and (declared or is_inherited or source.reviewed):
        raise IcdlabError(
            f"source.sensitivity is open, but that was said of other files than {others[0]}. Set it to restricted; "
            "or, if those notes may be public too, add their path to source.open_paths"
        )
