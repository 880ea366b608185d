"""Saved views of one sweep in MLflow's UI. Their links stay the same, and are pointed at the current sweep."""

import json
from typing import Any

from icdlab.tracking.runs import DIRTY, sweep_tag

VIEWS = {"leaderboard": "trial", "models": "variant"}  # the kind of run that each shows
COLUMN_WIDTH = 180


def save_views(client: Any, experiment: str, sweep: str | None, metric: str) -> None:
    """Best on validation first. Without a sweep, they show every run of their kind."""
    tested = [f"test_{metric}", f"interval/test_{metric}_low", f"interval/test_{metric}_high"]
    for name, kind in VIEWS.items():
        columns = [f"val_{metric}", *tested, *(["curve/val_map"] if kind == "trial" else [])]
        shown = {f"metrics.`{column}`": COLUMN_WIDTH for column in columns}
        view = {
            "searchFilter": f"tags.`{sweep_tag(sweep) if sweep else 'kind'}` = '{kind}'",
            "orderByKey": f"metrics.`val_{metric}`",
            "orderByAsc": False,
            "selectedColumns": [*shown, f"tags.`{DIRTY}`", "tags.`still_improving`", "tags.`sensitivity`"],
            "columnWidths": shown,
        }
        client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{name}", json.dumps(view))


def view_place(experiment: str, name: str) -> str:
    return f"/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={name}"
