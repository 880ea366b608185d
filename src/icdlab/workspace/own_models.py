"""The user's own model files: reading them, keeping them in git, and which code may run here."""

import re
import subprocess
from pathlib import PurePosixPath

from icdlab.errors import IcdlabError
from icdlab.files.text import read_text
from icdlab.models.own import OwnCode
from icdlab.settings import parse
from icdlab.trials.variants import ModelSection, own_files
from icdlab.workspace.layout import PARAMS, TRUSTED_CODE, Workspace


def model_section(workspace: Workspace) -> ModelSection:
    return parse(ModelSection, workspace.params.get("models"), f"{PARAMS}: models")


def read_code(workspace: Workspace, file: str) -> OwnCode:
    if not workspace.tracked(file).is_file():
        raise IcdlabError(f"{PARAMS}: models: a recipe names {file}, which is not in the workspace")
    return OwnCode(file=file, source=re.sub(r"\r\n?", "\n", read_text(workspace.tracked(file))))


def trust(workspace: Workspace, code: OwnCode) -> None:
    """Code that has run here may run again, after its file has been edited too."""
    (workspace.home / TRUSTED_CODE).mkdir(parents=True, exist_ok=True)
    (workspace.home / TRUSTED_CODE / code.hash).touch()


def is_trusted(workspace: Workspace, code: OwnCode) -> bool:
    """Whether this is, or once was, the content of one of the workspace's own files."""
    if (workspace.home / TRUSTED_CODE / code.hash).exists():
        return True
    present = [file for file in own_files(model_section(workspace)) if workspace.tracked(file).is_file()]
    return code.hash in (read_code(workspace, file).hash for file in present)


def admit_to_git(workspace: Workspace, file: str) -> None:
    """Add rules to `.gitignore` that admit this file, and nothing that lies beside it."""
    if subprocess.run(["git", "check-ignore", "-q", file], cwd=workspace.root, capture_output=True).returncode:
        return
    path, ignore = PurePosixPath(re.sub(r"([*?\[\\])", r"\\\1", file)), workspace / ".gitignore"
    rules = [rule for folder in reversed(path.parents[:-1]) for rule in (f"!/{folder}/", f"/{folder}/*")]
    present = ignore.read_text(encoding="utf-8").splitlines() if ignore.exists() else []
    added = [rule for rule in (*rules, f"!/{path}") if rule not in present]
    ignore.write_text("\n".join([*present, *added]) + "\n", encoding="utf-8")
