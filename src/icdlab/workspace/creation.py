"""`icdlab init`: a new workspace, under git and DVC."""

import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from icdlab.errors import IcdlabError
from icdlab.files.tables import TABLE_SUFFIXES, read_table, table_suffix
from icdlab.settings import merge, nested
from icdlab.workspace.layout import CURVE_TEMPLATE, PARAMS
from icdlab.workspace.params import Params, params_yaml, preset_params
from icdlab.workspace.pipeline import dvc_yaml

SKELETON = Path(__file__).parent / "skeleton"
PLACES = {
    "MLproject": "MLproject",
    "dvcignore": ".dvcignore",
    "gitignore": ".gitignore",
    "dvc-config": ".dvc/config",
    "curves.json": CURVE_TEMPLATE,
}


def choose_params(preset: str, data: Sequence[Path], settings: Mapping[str, Any]) -> Params:
    """A preset with its data and with `settings`, which are keyed like `sweep.seeds`."""
    kind = preset_params(preset, {}).source.kind
    if kind == "demo" and data:
        raise IcdlabError("the demo invents its own data; leave --data out")
    paths = [path.expanduser().resolve() for path in data]
    source = _sort_tables(paths) if kind == "table" else {"paths": paths}
    params = preset_params(preset, merge({"source": source}, nested(settings)))
    if data:
        params.source.existing_paths()
    params.variants()
    return params


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """From `key=value`, with the value in YAML."""
    try:
        return {key: yaml.safe_load(value) for key, value in (item.split("=", 1) for item in assignments)}
    except (ValueError, yaml.YAMLError):
        raise IcdlabError("--set takes KEY=VALUE, such as source.system=icd10") from None


def workspace_files(params: Params) -> dict[str, str]:
    files = {place: (SKELETON / name).read_text(encoding="utf-8") for name, place in PLACES.items()}
    pipeline = dvc_yaml(params.sharing.allows("dvc_remote", params.source.sensitivity))
    return files | {PARAMS: params_yaml(params), "dvc.yaml": yaml.safe_dump(pipeline, sort_keys=False)}


def create_workspace(folder: Path, params: Params) -> None:
    files = workspace_files(params)
    if taken := [name for name in (*files, ".dvc") if (folder / name).exists()]:
        raise IcdlabError(f"{folder} already has a {taken[0]}; choose a new folder")
    if not shutil.which("git"):
        raise IcdlabError("git is not installed, and DVC needs it")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    # Exit status 1 means inside a repository that does not ignore this folder.
    nested_in_repository = _run(folder, "git", "check-ignore", "-q", "dvc.yaml", check=False) == 1
    is_top = (folder / ".git").exists()
    if not nested_in_repository:
        _run(folder, "git", "init", "-q")
    _run(
        folder,
        sys.executable,
        "-m",
        "dvc",
        "init",
        "-q",
        *(["--subdir"] if nested_in_repository and not is_top else []),
    )
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    _run(folder, "git", "add", *files)
    if not nested_in_repository:  # `dvc exp run` needs a commit; somebody else's repository is theirs to commit to
        known = _run(folder, "git", "var", "GIT_COMMITTER_IDENT", check=False) == 0
        identity = [] if known else ["-c", "user.name=icdlab", "-c", "user.email=icdlab@localhost"]
        _run(folder, "git", *identity, "commit", "-qm", f"Start from the {params.preset} preset", check=False)


def _sort_tables(paths: Sequence[Path]) -> dict[str, Any]:
    """Among the tables named, or found in the folders named, one of `code,title` gives the titles."""
    tables = [
        file
        for path in paths
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
        if file == path or (table_suffix(file.name) in TABLE_SUFFIXES and file.name[0] not in ".~")
    ]
    titles = next((table for table in tables if len(tables) > 1 and _holds_titles(table)), None)
    return {"paths": [table for table in tables if table != titles], "titles": titles}


def _holds_titles(table: Path) -> bool:
    try:
        return not next(read_table(table, ["code", "title"])).has("text")
    except (IcdlabError, StopIteration):
        return False


def _run(folder: Path, *command: str, check: bool = True) -> int:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if check and result.returncode:
        raise IcdlabError(f"`{' '.join(command)}` failed in {folder}: {result.stderr.strip()}")
    return result.returncode
