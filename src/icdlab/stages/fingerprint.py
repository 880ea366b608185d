"""Hash what DVC cannot watch, and bring the workspace in line with its settings and with what was pulled."""

from icdlab.data.source_settings import SourceSettings
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.store import Store
from icdlab.workspace import layout as at
from icdlab.workspace.fingerprints import write_fingerprints
from icdlab.workspace.layout import Workspace
from icdlab.workspace.sharing import SharingSettings, set_push


def run(workspace: Workspace) -> None:
    if workspace.section("source", SourceSettings).sensitivity == "restricted":
        if workspace.root.stat().st_mode & 0o007:
            workspace.root.chmod(0o700)  # a clone does not keep the permissions that `init` gave
        set_push(workspace / "dvc.yaml", workspace.section("sharing", SharingSettings).dvc_remote)
    store = Store(workspace.section("resources", ResourceSettings).store)
    for output in (at.FEATURES, at.TRIALS):  # now, since DVC deletes these before their own stages
        store.adopt(workspace / output)
    write_fingerprints(workspace)
