"""`icdlab repeat`: a workspace that trains one run's trial again, made from what MLflow holds of it."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import yaml

from icdlab.errors import IcdlabError
from icdlab.files.atomic import read_json
from icdlab.models.manifest import model_name
from icdlab.settings import flat, merge, nested
from icdlab.terminal import say
from icdlab.tracking.runs import RECORD
from icdlab.trials.variants import define
from icdlab.workspace import layout as at
from icdlab.workspace.creation import create_workspace
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import parse_params

NAME_FILES = ("source.titles", "source.evidence", "knowledge.articles", "cohort.splits.file", "concepts.vocabulary")


def repeat(run_id: str, folder: Path) -> None:
    workspace = Workspace.around(Path())
    with workspace.tracker.open() as client, tempfile.TemporaryDirectory() as scratch:
        run = _trial_run(client, run_id)
        record = Path(client.download_artifacts(run_id, RECORD, scratch))
        params = _narrowed(
            yaml.safe_load((record / at.PARAMS).read_bytes()), run.data.params, read_json(record / "settings.json")
        )
        create_workspace(folder, parse_params(params))
        definition = define(run.data.params["variant"], params["models"])
        if definition.file:
            (folder / definition.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(record / "recipe.py", folder / definition.file)
            say(f"`dvc repro` will run {folder / definition.file}, which comes from the run. Read it first.", "yellow")
    _link_named_files(workspace, folder, params, definition.changes)
    if (workspace / at.SPLIT_MEMORY).exists():  # which MLflow must not hold
        shutil.copytree(workspace / at.SPLIT_MEMORY, folder / at.SPLIT_MEMORY)
    say(f"Made a workspace for {run.info.run_name}. Next: cd {folder} && dvc repro")
    name = model_name(run.data.params["variant"], run.data.tags["icdlab.key"])
    say(f"If the files are as they were, it trains {name} again.")


def _trial_run(client: Any, run_id: str) -> Any:
    from mlflow.exceptions import MlflowException

    try:
        run = client.get_run(run_id)
    except MlflowException:
        raise IcdlabError(f"MLflow has no run {run_id}; its UI shows a run's id") from None
    if run.data.tags.get("kind") != "trial" or "icdlab.version" not in run.data.tags:
        raise IcdlabError(f"{run.info.run_name} has no record to repeat it from; give the run of a trial")
    return run


def _narrowed(params: dict[str, Any], logged: dict[str, str], settings: dict[str, Any]) -> dict[str, Any]:
    """To one seed of one variant, with the settings that it had after any search, on as many cores, and private."""
    variant, cores = logged["variant"], logged.get("cores")
    own = {"sweep.run": [variant], "sweep.seeds": [int(logged["seed"])], "evaluation.reference": None}
    narrowed = merge(params, nested(own) | {"models": {variant: settings}})
    return narrowed | {"search": {}, "tracking": {}, "resources": {"cpus": cores and int(cores)}}


def _link_named_files(workspace: Workspace, folder: Path, params: dict[str, Any], model: dict[str, Any]) -> None:
    """Relative paths stay as they are written, since a model's are part of its key."""
    values = flat(params)
    named = [*values.get("source.paths", []), *(values.get(key) for key in NAME_FILES), *flat(model).values()]
    for path in (Path(value) for value in named if isinstance(value, str) and value):
        if (workspace / str(path)).exists() and not (folder / path).exists() and ".." not in path.parts:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).symlink_to(workspace / str(path))
