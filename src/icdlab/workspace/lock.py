"""Reading `dvc.lock`, in which DVC records what each stage last read and wrote."""

import hashlib
import posixpath
import re
from typing import Any

import yaml

from icdlab.errors import IcdlabError
from icdlab.workspace.layout import LOCK, PARAMS, Workspace


def locked_stages(text: str) -> dict[str, Any] | None:
    """None if DVC will not load it. A cut at the end of a line leaves valid YAML, whose last key may have no value."""
    try:
        stages = yaml.load(text, yaml.CSafeLoader)["stages"]
    except yaml.YAMLError, KeyError, TypeError:
        return None
    return stages if text.endswith("\n") and not re.search(r":\s*\Z", text) and isinstance(stages, dict) else None


def read_lock(workspace: Workspace) -> dict[str, Any] | None:
    path = workspace / LOCK
    return locked_stages(path.read_text(encoding="utf-8", errors="replace")) if path.exists() else {}


def require_sound_lock(workspace: Workspace) -> None:
    if read_lock(workspace) is None:
        raise IcdlabError(
            f"{LOCK} is cut off or has a merge conflict, so DVC will not start. "
            "Delete it and run `dvc repro`; nothing is trained again"
        )


def last_run_with(workspace: Workspace, stage: str, section: str) -> dict[str, Any] | None:
    """The settings that a stage's output was made with, which may since have been edited."""
    return (read_lock(workspace) or {}).get(stage, {}).get("params", {}).get(PARAMS, {}).get(section)


def output_hash(stages: dict[str, Any] | None, output: str) -> str | None:
    outs = (out for stage in (stages or {}).values() for out in stage.get("outs", ()))
    return next((out.get("md5") for out in outs if posixpath.normpath(out.get("path", "")) == output), None)


def is_checked_out(workspace: Workspace, file: str) -> bool:
    """Whether an output is not known to differ from the lock's, as it does after a `git checkout` alone."""
    locked = output_hash(read_lock(workspace), file)
    return locked in (None, hashlib.md5((workspace / file).read_bytes(), usedforsecurity=False).hexdigest())
