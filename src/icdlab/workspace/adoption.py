"""Taking what was pulled or checked out into this machine's stores, so that it is never made again."""

from icdlab.workspace import layout as at
from icdlab.workspace.extracts import set_extract_aside
from icdlab.workspace.layout import Workspace


def adopt_checked_out(workspace: Workspace) -> None:
    set_extract_aside(workspace)
    workspace.split_memory.adopt(workspace / at.COHORT)
    for output in (at.FEATURES, at.TRIALS, at.PROMOTED):
        workspace.store.adopt(workspace / output)
