"""The trials that the workspace's commits and experiments refer to."""

import json
from pathlib import Path

from icdlab.evaluation.trials import INDEX, Trial
from icdlab.workspace import layout as at
from icdlab.workspace.decisions import Decision
from icdlab.workspace.layout import Workspace
from icdlab.workspace.lock import locked_stages, output_hash
from icdlab.workspace.provenance import git


def committed_keys(workspace: Workspace) -> set[str]:
    """A sweep that is not in DVC's cache was never on this machine, or the user has deleted it."""
    from dvc.repo import Repo

    keys = set()
    with Repo(str(workspace.root)) as repository:
        in_cache = repository.cache.local.oid_to_path
        for listing in {output_hash(locked_stages(text), at.TRIALS) for text in _versions_of(workspace, at.LOCK)}:
            if listing and Path(in_cache(listing)).exists():
                files = {
                    file["relpath"]: Path(in_cache(file["md5"]))
                    for file in json.loads(Path(in_cache(listing)).read_bytes())
                }
                keys |= {trial.key for trial in Trial.read_list(files[INDEX])} if files[INDEX].exists() else set()
    decisions = (Decision(**own) for text in _versions_of(workspace, at.DECISIONS) for own in json.loads(text))
    return keys | {decision.key for decision in decisions if decision.key}


def _versions_of(workspace: Workspace, file: str) -> list[str]:
    """On any branch, tag, stash or experiment."""
    commits = git(workspace, "rev-list", "--all", "--full-history", "--", file).split()
    return list(filter(None, {git(workspace, "show", f"{commit}:./{file}") for commit in commits}))
