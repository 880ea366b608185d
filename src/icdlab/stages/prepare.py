"""Bring this machine in line with what is checked out, before DVC decides what to run and deletes its outputs."""

import os
import uuid

from icdlab.files.atomic import read_json, write_json
from icdlab.files.hashing import hash_file, hash_value
from icdlab.terminal import say
from icdlab.tracking.writers import hold_open, left_behind
from icdlab.trials.variants import own_files
from icdlab.workspace import layout as at
from icdlab.workspace.adoption import adopt_checked_out
from icdlab.workspace.champion import find_champion
from icdlab.workspace.decisions import Decisions
from icdlab.workspace.inputs import InputHashes, absent_inputs, hash_inputs, hashes_path, swept_models
from icdlab.workspace.layout import Workspace
from icdlab.workspace.links import link_inputs
from icdlab.workspace.own_models import admit_to_git, model_section, read_code
from icdlab.workspace.pipeline import READ_FILES
from icdlab.workspace.sharing import protect
from icdlab.workspace.watching import dvc_process


def run(workspace: Workspace) -> None:
    protect(workspace)
    adopt_checked_out(workspace)
    tracker = workspace.tracker
    if not tracker.server or left_behind(tracker.journal):  # a server is not asked without need
        find_champion(workspace)
    if opened := os.environ.get("MLFLOW_RUN_ID"):  # by `mlflow run`, which cannot close it if it is killed
        hold_open(tracker.journal, opened, dvc_process().ppid())
    expectations = [at.EXPECTATIONS] if workspace.tracked(at.EXPECTATIONS).exists() else []
    for file in (*own_files(model_section(workspace)), *expectations):
        admit_to_git(workspace, file)
    link_inputs(workspace)
    hashes = {stage: hash_inputs(workspace, stage) for stage in READ_FILES}
    hashes |= {"plan": _own_code(workspace), "promotion": _promoted(workspace), "register": _tracker(workspace)}
    hashes["validate"] = InputHashes(hashes={file: hash_file(workspace.tracked(file)) for file in expectations})
    for stage, own in hashes.items():
        own.write(hashes_path(workspace, stage))
    for stage in READ_FILES:
        for path in absent_inputs(workspace, stage):
            say(f"{path} is not here, so what the {stage} stage made of it stands.", "yellow")


def _own_code(workspace: Workspace) -> InputHashes:
    files = sorted({definition.file for definition in swept_models(workspace).values() if definition.file})
    return InputHashes(hashes={file: read_code(workspace, file).hash for file in files})


def _promoted(workspace: Workspace) -> InputHashes:
    model = Decisions(workspace / at.DECISIONS).chosen
    is_here = model and workspace.store.trial(model.key).exists()
    return InputHashes(hashes={at.DECISIONS: model.key} if model and is_here else {})


def _tracker(workspace: Workspace) -> InputHashes:
    """Changes when the workspace's own MLflow store is gone or has moved, or `mlflow run` has opened a run."""
    tracker, marker = workspace.tracker, workspace.home / at.PRIVATE / "tracking-state"
    if "MLFLOW_RUN_ID" in os.environ or not (tracker.server or (marker.exists() and tracker.exists)):
        write_json(marker, uuid.uuid4().hex)
    return InputHashes(hashes={"tracker": hash_value(tracker.uri, read_json(marker) if marker.exists() else "")})
