"""`icdlab stage`, which DVC calls."""

import re
from importlib import import_module
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.workspace.layout import PIPELINE, VALIDATION, VALIDATION_PROJECT, Workspace
from icdlab.workspace.lock import output_hash, read_lock
from icdlab.workspace.pipeline import FIRST_STAGES, STAGES
from icdlab.workspace.watching import watch_dvc


def stage(name: str) -> None:
    if name not in (*FIRST_STAGES, *STAGES):
        raise IcdlabError(f"there is no stage '{name}'")
    watch_dvc()
    workspace = Workspace.around(Path())
    import_module(f"icdlab.stages.{name}").run(workspace)
    if name == "fingerprint" and not re.search(r"icdlab stage prepare\b", (workspace / PIPELINE).read_text("utf-8")):
        from icdlab.workspace.upgrading import upgrade

        upgrade(workspace)
    if name == "register" and _ran_the_old_pipeline(workspace):
        from icdlab.workspace.upgrading import finish_upgrade

        finish_upgrade(workspace)


def _ran_the_old_pipeline(workspace: Workspace) -> bool:
    lock = read_lock(workspace)
    return bool(output_hash(lock, VALIDATION)) and not output_hash(lock, VALIDATION_PROJECT)
