"""Pointing MLflow's saved views at the workspace's current sweep."""

from typing import Any

from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import SWEEP_NAME
from icdlab.tracking.views import save_views
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def point_views(workspace: Workspace, client: Any, running: str | None = None) -> None:
    """At a sweep that is starting, or else at the one that is checked out. While one runs, they stay on it."""
    tracker, finished = workspace.tracker, workspace / at.TRIALS / SWEEP_NAME
    sweep = running or (finished.read_text() if finished.exists() else None)
    is_first = "mlflow.sharedViewState.models" not in client.get_experiment(tracker.experiment(client)).tags
    if sweep or is_first:
        save_views(
            client, tracker.experiment(client), sweep, workspace.section("evaluation", EvaluationSettings).metric
        )
