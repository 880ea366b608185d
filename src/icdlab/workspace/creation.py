"""`icdlab init`: a new workspace, under git and DVC."""

import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from icdlab.data.sources.reading import source_of
from icdlab.errors import IcdlabError
from icdlab.settings import flat, merge, nested
from icdlab.trials.variants import define
from icdlab.workspace.layout import CURVE_TEMPLATE, PARAMS, PIPELINE, Workspace
from icdlab.workspace.params import Params, params_yaml, preset_params
from icdlab.workspace.pipeline import dvc_yaml
from icdlab.workspace.pushing import with_guard
from icdlab.workspace.writing_out import written_out

SKELETON = Path(__file__).parent / "skeleton"
PLACES = {
    "MLproject": "MLproject",
    "dvcignore": ".dvcignore",
    "gitignore": ".gitignore",
    "dvc-config": ".dvc/config",
    "curves.json": CURVE_TEMPLATE,
    "data-readme.md": "data/README.md",
}


def choose_params(preset: str, data: Sequence[Path], settings: Mapping[str, Any]) -> Params:
    """A preset with its data and with `settings`, which are keyed like `sweep.seeds`."""
    paths = [path.expanduser().resolve() for path in data]
    params = preset_params(preset, merge({"source": {"paths": paths}}, nested(settings)))
    source = params.source
    if data:
        source_of(source).require_files(source.model_copy(update={"paths": paths}))
    if source.sensitivity == "open" and source.kind != "codiesp" and "source.sensitivity" not in flat(nested(settings)):
        source = source.model_copy(update={"sensitivity": "restricted"})  # the preset said it of its own corpus
    if source.sensitivity == "open" and not source.open_paths:
        source = source.model_copy(update={"open_paths": source.paths})
    return params.model_copy(update={"source": source})


def first_seeds(preset: str, count: int) -> int | list[int]:
    """So many of the preset's own seeds. If it has too few, they go on from its highest."""
    seeds = preset_params(preset, {}).sweep.seeds
    return count if isinstance(seeds, int) else [*seeds, *range(max(seeds) + 1, max(seeds) + 1 + count)][:count]


def preview(params: Params) -> list[str]:
    try:
        return source_of(params.source).preview(params.source)
    except IcdlabError as error:
        hint = ".\n`init` takes a setting as --set source.columns.text=NAME" * ("source.columns" in str(error))
        raise IcdlabError(f"{error}{hint}") from None


def with_models_written_out(params: Params, folder: Path) -> Params:
    """This also checks them. The user's own files may be still to come, and are then checked by the first run."""
    files = {name: define(name, params.models).file for name in params.sweep.run}
    waiting = [name for name, file in files.items() if file and not (folder / file).exists()]
    sweep = params.sweep.model_copy(update={"run": [name for name in files if name not in waiting]})
    search = {name: own for name, own in params.search.items() if name not in waiting}
    variants = params.model_copy(update={"sweep": sweep, "search": search}).variants(Workspace(folder))
    return params.model_copy(update={"models": written_out(params.models, variants)})


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """From `key=value`, with the value in YAML."""
    try:
        return {key: yaml.safe_load(value) for key, value in (item.split("=", 1) for item in assignments)}
    except ValueError, yaml.YAMLError:
        raise IcdlabError("--set takes KEY=VALUE, such as source.system=icd10") from None


def workspace_files(params: Params, folder: Path) -> dict[str, str]:
    files = {place: (SKELETON / name).read_text(encoding="utf-8") for name, place in PLACES.items()}
    pipeline = dvc_yaml(params.sharing.allows("dvc_remote", params.source.sensitivity))
    guarded = params.sharing.pushes_only_while_open(params.source.sensitivity)
    return files | {
        PARAMS: params_yaml(with_models_written_out(params, folder)),
        PIPELINE: with_guard(yaml.safe_dump(pipeline, sort_keys=False), guarded),
    }


def create_workspace(folder: Path, params: Params) -> None:
    files = workspace_files(params, folder)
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
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    _run(folder, "git", "add", *files)
    if not nested_in_repository:  # `dvc exp run` needs a commit; somebody else's repository is theirs to commit to
        known = _run(folder, "git", "var", "GIT_COMMITTER_IDENT", check=False) == 0
        identity = [] if known else ["-c", "user.name=icdlab", "-c", "user.email=icdlab@localhost"]
        _run(folder, "git", *identity, "commit", "-qm", f"Start from the {params.preset} preset", check=False)


def _run(folder: Path, *command: str, check: bool = True) -> int:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if check and result.returncode:
        raise IcdlabError(f"`{' '.join(command)}` failed in {folder}: {result.stderr.strip()}")
    return result.returncode
