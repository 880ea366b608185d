"""What `dvc push` sends. It runs none of icdlab's code, and takes an output's `push` from `dvc.yaml` alone.

That flag cannot follow a setting, but a path can. So outputs that may be pushed only because the data is open have
the sensitivity in their path, as `${source.sensitivity}/../data/cohort`. That is the same folder. But as soon as the
setting changes, `dvc.lock` has no hash under the new spelling, and there is nothing to push.
"""

import re
from pathlib import Path

import yaml

from icdlab.files.atomic import atomic
from icdlab.workspace.layout import LOCK, PIPELINE, SELECTION, Workspace
from icdlab.workspace.lock import read_lock
from icdlab.workspace.pipeline import STAGES

GUARD, OPEN = "${source.sensitivity}/../", "open/../"
# The last output names models, and holds nothing of the notes.
GUARDED = [out for stage in STAGES.values() for out in stage.outs if out != SELECTION]
OUTPUT = re.compile(rf"(?:{re.escape(GUARD)})?({'|'.join(map(re.escape, GUARDED))})(?=:\s+push:)")


def set_push(workspace: Workspace, allowed: bool) -> None:
    """Only those words change, so users' own edits stay."""
    text = (workspace / PIPELINE).read_text(encoding="utf-8")
    _write_if_changed(workspace / PIPELINE, re.sub(r"\bpush: (true|false)\b", f"push: {str(allowed).lower()}", text))


def with_guard(pipeline: str, guarded: bool) -> str:
    return OUTPUT.sub(lambda match: GUARD * guarded + match[1], pipeline)


def set_guard(workspace: Workspace, guarded: bool) -> None:
    """Only once the guarded stages have run, since DVC records them under the spelling that it began with."""
    text = (workspace / PIPELINE).read_text(encoding="utf-8")
    if with_guard(text, guarded) == text:
        return
    stages = read_lock(workspace) or {}
    for out in (out for stage in stages.values() for out in stage.get("outs", ())):
        if (place := out["path"].rpartition("/../")[2]) in GUARDED:
            out["path"] = OPEN * guarded + place
    if stages:
        _write_if_changed(workspace / LOCK, yaml.safe_dump({"schema": "2.0", "stages": stages}, sort_keys=False))
    _write_if_changed(workspace / PIPELINE, with_guard(text, guarded))


def _write_if_changed(path: Path, text: str) -> None:
    if text != path.read_text(encoding="utf-8"):
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
