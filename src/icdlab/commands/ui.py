"""`icdlab ui`."""

import os
import sys
from pathlib import Path

from icdlab.terminal import say
from icdlab.tracking.views import view_place
from icdlab.workspace.champion import find_champion
from icdlab.workspace.layout import Workspace
from icdlab.workspace.views import point_views


def ui(port: int) -> None:
    workspace = Workspace.around(Path())
    tracker = workspace.tracker
    find_champion(workspace)
    with tracker.open(create=True) as client:
        point_views(workspace, client)
        address, experiment = tracker.server or f"http://127.0.0.1:{port}", tracker.experiment(client)
    say(f"The current sweep's trials: {address}/#{view_place(experiment, 'leaderboard')}")
    say(f"Its models, as means over seeds: {address}/#{view_place(experiment, 'models')}")
    if tracker.server:
        return
    options = [f"--backend-store-uri={tracker.uri}", f"--default-artifact-root={tracker.artifacts}"]
    options += ["--no-serve-artifacts", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    unused = dict.fromkeys(("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"), "false")
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | unused)
