"""Hash each stage's installed code."""

from icdlab.workspace.fingerprints import write_fingerprints
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    write_fingerprints(workspace)
