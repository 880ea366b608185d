"""What the workspace is right now, for the record of whatever is trained in it."""

import os
import subprocess
from importlib.metadata import version

from icdlab.files.text import read_text
from icdlab.trials.provenance import Provenance
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import parse_params

DATA_SECTIONS = {"source", "knowledge", "cohort", "concepts"}
WRITTEN_BY_RUNS = (at.LOCK, at.METRICS, at.DECISIONS)  # no trial depends on these


def git(workspace: Workspace, *arguments: str) -> str:
    """What it prints, which is nothing if it fails."""
    return subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True, text=True).stdout


def current_provenance(workspace: Workspace) -> Provenance:
    commit = git(workspace, "rev-parse", "--verify", "-q", "HEAD").strip()
    changes = git(workspace, "status", "--porcelain", "--", ".", *(f":!{file}" for file in WRITTEN_BY_RUNS))
    return Provenance(
        icdlab=version("icdlab"),
        commit=commit or None,
        dirty=bool(changes or not commit),
        experiment=os.environ.get("DVC_EXP_NAME"),
        study=parse_params(workspace.params).model_dump(mode="json", include=DATA_SECTIONS),
        params=read_text(workspace / at.PARAMS),
        lock=read_text(workspace / at.LOCK) if (workspace / at.LOCK).exists() else "",
    )
