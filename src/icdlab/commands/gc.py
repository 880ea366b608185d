"""`icdlab gc`."""

from pathlib import Path

from icdlab.commands.forecast import forecast
from icdlab.errors import IcdlabError
from icdlab.files.atomic import discard
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.champion import find_champion
from icdlab.workspace.decisions import Decisions
from icdlab.workspace.extracts import extract_key
from icdlab.workspace.history import committed_keys
from icdlab.workspace.layout import Workspace
from icdlab.workspace.selection import trials_in


def gc(dry_run: bool, force: bool) -> None:
    workspace = Workspace.around(Path())
    store = workspace.store
    if not (force or dry_run or store.root.resolve().is_relative_to(workspace.root)):
        raise IcdlabError(f"{store.root} is outside this workspace, so others may use its trials; --force deletes them")
    with store.in_use(alone=True):
        unused = _unused(workspace)
        files = [file.stat() for folder in unused for file in folder.rglob("*") if file.is_file()]
        for folder in () if dry_run else unused:
            discard(folder)
    trials = sum(folder.parent.name == "trials" for folder in unused)
    own, shared = (sum(f.st_size for f in files if (f.st_nlink > 1) == linked) / 1e6 for linked in (False, True))
    say(f"{'Would delete' if dry_run else 'Deleted'} {trials} trials that nothing refers to, and unused features.")
    say(f"That frees {own:,.1f} MB. DVC's cache also holds up to {shared:,.1f} MB of it; this frees what it can:")
    say("  dvc gc --all-commits --all-experiments")


def _unused(workspace: Workspace) -> list[Path]:
    """Whatever is neither checked out, planned, promoted, committed nor part of an experiment."""
    champion, planned = find_champion(workspace), forecast(workspace)
    trials = committed_keys(workspace) | {trial.key.hash for trial in planned}
    trials |= {trial.key for output in (at.TRIALS, at.PROMOTED) for trial in trials_in(workspace, output)}
    trials |= {decision.key for decision in Decisions(workspace / at.DECISIONS).all() if decision.key}
    trials |= {champion.model.key} if champion else set()
    features = {key for trial in planned for key in trial.key.features.values()}
    features |= {folder.name for folder in (workspace / at.FEATURES).glob("*")}
    wanted = {
        "trials": trials,
        "running": trials,
        "features": features,
        "extracts": {extract_key(workspace)},
        "inputs": set(),
    }
    return [
        folder
        for kind, keys in wanted.items()
        for folder in (workspace.store.root / kind).glob("[!.]*")
        if folder.is_dir() and folder.name not in keys
    ]
