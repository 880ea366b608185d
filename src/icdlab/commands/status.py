"""`icdlab status`."""

from pathlib import Path

from icdlab.commands.forecast import forecast
from icdlab.terminal import say, show_table
from icdlab.workspace.champion import find_champion
from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import require_sound_lock


def status() -> None:
    workspace = Workspace.around(Path())
    require_sound_lock(workspace)
    if champion := find_champion(workspace):
        say(f"Champion: {champion.model}, {champion.because}.")
        if champion.model.warning:
            say(champion.model.warning, "bold red")
    planned = forecast(workspace)
    rows = [(trial.name, "; ".join(trial.reasons)) for trial in planned if trial.reasons]
    if rows:
        show_table(f"`dvc repro` will train {len(rows)} of {len(planned)} trials", ["Trial", "Because"], rows, 2)
    else:
        say(f"`dvc repro` will train nothing: all {len(planned)} trials are in the store.")
