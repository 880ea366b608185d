"""Reading `results/registered.json`, which says what the names of the checked-out sweep stand for."""

import re

from icdlab.evaluation.trials import INDEX, Trial, best_trials, mean_validation, read_trials
from icdlab.files.atomic import read_json
from icdlab.files.records import Record
from icdlab.tracking.registry import Registry
from icdlab.trials.selection import ModelRef, Selection
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


class Registered(Record):
    """That file in format 1. Its numbers are those of one MLflow store, so the trials beside it are read instead."""

    champion: str
    because: str
    versions: dict[str, int]


def trials_in(workspace: Workspace, output: str) -> list[Trial]:
    """None while their stage runs, or before they are pulled."""
    return read_trials(workspace / output) if (workspace / output / INDEX).exists() else []


def read_selection(workspace: Workspace) -> Selection | None:
    path = workspace / at.SELECTION
    if not path.exists():
        return None
    return _from_format_1(workspace, Registered.read(path)) if "versions" in read_json(path) else Selection.read(path)


def _from_format_1(workspace: Workspace, registered: Registered) -> Selection | None:
    if not ((workspace / at.TRIALS / INDEX).exists() and (workspace / at.EVALUATION).exists()):
        return None
    trials, metric = read_trials(workspace / at.TRIALS), read_json(workspace / at.EVALUATION)["metric"]
    variants = {t.variant: ModelRef(key=t.key, variant=t.variant, seed=t.seed) for t in best_trials(trials, metric)}
    validation = mean_validation(trials, metric)
    best, tracker = variants[max(validation, key=validation.__getitem__)], workspace.tracker
    if registered.because.startswith("from an earlier sweep") and (tracker.server or tracker.exists):
        with tracker.open() as client:
            version = Registry(client, tracker).find(re.findall(r"\d+", registered.champion)[0])
        best = version.model if version else best
    return Selection(metric=metric, best=best, variants=variants)
