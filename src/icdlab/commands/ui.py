"""`icdlab ui`."""

import os
import sys
from pathlib import Path

from icdlab.evaluation.settings import EvaluationSettings
from icdlab.terminal import say
from icdlab.workspace.champion import find_champion
from icdlab.workspace.layout import Workspace


def ui(port: int) -> None:
    workspace = Workspace.around(Path())
    tracker, metric = workspace.tracker, workspace.section("evaluation", EvaluationSettings).metric
    find_champion(workspace)
    with tracker.open() as client:
        say(f"Open {tracker.server or f'http://127.0.0.1:{port}'}/#{tracker.leaderboard_view(client, metric)}")
    if tracker.server:
        return
    options = [f"--backend-store-uri={tracker.uri}", f"--default-artifact-root={tracker.artifacts}"]
    options += ["--no-serve-artifacts", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    unused = dict.fromkeys(("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"), "false")
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | unused)
