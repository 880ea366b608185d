"""From what a user calls a model to its folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from icdlab.errors import IcdlabError, describe
from icdlab.evaluation.trials import MODEL, Trial
from icdlab.models.manifest import MANIFEST
from icdlab.models.own import OwnCode
from icdlab.report.model_paths import CARD, model_report
from icdlab.terminal import warn
from icdlab.tracking.packaging import MODEL_FOLDER
from icdlab.tracking.registry import CHAMPION, Registry, Version
from icdlab.trials.selection import ModelRef
from icdlab.workspace import layout as at
from icdlab.workspace.champion import find_champion
from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import is_checked_out
from icdlab.workspace.own_models import is_trusted
from icdlab.workspace.selection import read_selection, trials_in

STARTERS = ("starter", "starter-inpatient")  # which need no workspace
KEEPS_MODELS = (at.TRIALS, at.PROMOTED, at.PRIVATE, "mlartifacts")


@dataclass(frozen=True)
class Found:
    folder: Path
    model: ModelRef | None = None  # unless it was named by its folder
    workspace: Workspace | None = None  # whose own model it is

    def trusts(self, code: OwnCode) -> bool:
        return bool(self.workspace and is_trusted(self.workspace, code))


def find_model(ref: str | os.PathLike[str] | None, near: Path) -> Found:
    if ref is not None:
        path = Path(ref).expanduser()
        for folder in (path, path / MODEL, path / MODEL_FOLDER):
            if (folder / MANIFEST).is_file():
                return Found(folder, workspace=_keeper(folder, near))
        if not isinstance(ref, str) or (path.is_dir() and os.sep in ref) or ref.startswith((".", os.sep, "~")):
            raise IcdlabError(f"{path} is not a saved model: it has no {MANIFEST}")
    if isinstance(ref, str) and ref in STARTERS and not _is_in_sweep(ref, near):
        from icdlab.models.starter.ready import ready_starter

        return Found(ready_starter(ref))
    workspace = Workspace.around(near)
    model = resolve(workspace, str(ref or CHAMPION))
    return Found(model_folder(workspace, model), model, workspace)


def _is_in_sweep(name: str, near: Path) -> bool:
    workspace = Workspace.find(near)
    selection = read_selection(workspace) if workspace else None
    return bool(selection and name in selection.variants)


def resolve(workspace: Workspace, ref: str) -> ModelRef:
    """`champion` and a variant's name mean what is checked out. Versions and other aliases are MLflow's."""
    short = re.sub(rf"^(models:/)?{re.escape(workspace.tracker.name)}([@/]|$)|^@", "", ref) or CHAMPION
    champion, selection = find_champion(workspace), read_selection(workspace)
    variants = selection.variants if selection else {}
    known = {model.name: model for model in variants.values()} | variants
    known |= {champion.model.name: champion.model, CHAMPION: champion.model} if champion else {}
    if short in known:
        if selection and not is_checked_out(workspace, at.SELECTION):
            warn(f"{at.LOCK} names other results than those in results/, which are used. `dvc checkout` fetches them.")
        return known[short]
    if short != CHAMPION and (version := _in_registry(workspace, short)):
        return version.model
    if not selection:
        raise IcdlabError(f"no results are checked out in {workspace.root}; run `dvc repro` or `dvc pull` there first")
    raise IcdlabError(
        f"'{ref}' is no folder, version or alias, and no variant of the sweep that is checked out (there are: "
        f"{', '.join(sorted(variants))}). `icdlab ui` shows the versions of other sweeps"
    )


def model_folder(workspace: Workspace, model: ModelRef) -> Path:
    for folder in trial_folders(workspace, model):
        if (folder / MODEL / MANIFEST).is_file():
            return folder / MODEL
    if registered := _version_folder(workspace, model):
        return registered / MODEL_FOLDER
    raise IcdlabError(
        f"{model} is not on this machine. Run `dvc pull`. If it is a promoted model, "
        "whoever promoted it must first run `dvc repro` and `dvc push`"
    )


def trial_folders(workspace: Workspace, model: ModelRef) -> list[Path]:
    """Where its predictions are, and perhaps its weights."""
    folders = [trial.folder for trial in _checked_out(workspace, model)] + [workspace.store.trial(model.key)]
    return [folder for folder in folders if folder.is_dir()]


def find_card(workspace: Workspace, model: ModelRef) -> Path | None:
    for trial in _checked_out(workspace, model):
        cards = workspace / at.REPORT if trial.sweep_folder == workspace / at.TRIALS else trial.sweep_folder
        card = model_report(cards, trial.variant, trial.key) / CARD
        if card.is_file():
            return card
    try:
        registered = _version_folder(workspace, model, briefly=True)
    except Exception as error:  # whatever MLflow's trouble is, the model works without its card
        warn(f"The model's card is left out, since only MLflow has it: {describe(error)}")
        return None
    return registered / CARD if registered else None


def _checked_out(workspace: Workspace, model: ModelRef) -> Iterator[Trial]:
    trials = (trial for output in (at.TRIALS, at.PROMOTED) for trial in trials_in(workspace, output))
    return (trial for trial in trials if trial.key == model.key)


def _in_registry(workspace: Workspace, ref: str) -> Version | None:
    tracker = workspace.tracker
    if not (tracker.server or tracker.exists):
        return None
    tracker.require_readable()
    with tracker.open(only_reads=True) as client:
        return Registry(client, tracker).find(ref)


def _version_folder(workspace: Workspace, model: ModelRef, briefly: bool = False) -> Path | None:
    tracker, downloaded = workspace.tracker, workspace.home / at.DOWNLOADS / model.key
    if downloaded.is_dir():
        return downloaded
    if not (tracker.server or tracker.exists):
        return None
    tracker.require_readable()
    with tracker.open_briefly() if briefly else tracker.open(only_reads=True) as client:
        registry = Registry(client, tracker)
        version = registry.with_key(model.key)
        return registry.fetch(version, workspace.home / at.DOWNLOADS) if version else None


def _keeper(folder: Path, near: Path) -> Workspace | None:
    """The workspace in use, if the folder is one of its own and not an export or a download."""
    workspace = Workspace.find(near)
    is_within = partial(Path.is_relative_to, folder.resolve())
    return workspace if workspace and any(is_within(workspace / place) for place in KEEPS_MODELS) else None
