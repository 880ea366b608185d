"""`icdlab ui`, `promote` and `export`."""

import os
import shutil
import sys
from pathlib import Path

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.experiments.champion import Champion
from icdlab.experiments.registry import CHAMPION, Registry, label
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.store import Store
from icdlab.files.atomic import atomic_folder, read_json
from icdlab.report.wording import metric_name, with_interval
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import model_folder, tracker_of


def ui(port: int) -> None:
    workspace = Workspace.around(Path())
    tracker, metric = tracker_of(workspace), workspace.section("evaluation", EvaluationSettings).metric
    with tracker.open() as client:
        say(f"Open {tracker.server or f'http://127.0.0.1:{port}'}/#{tracker.leaderboard_view(client, metric)}")
    if tracker.server:
        return
    options = [f"--backend-store-uri={tracker.uri}", f"--default-artifact-root={tracker.artifacts}"]
    options += ["--no-serve-artifacts", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    unused = dict.fromkeys(("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"), "false")
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | unused)


def promote(ref: str, reason: str | None, force: bool) -> None:
    workspace = Workspace.around(Path())
    tracker, settings = tracker_of(workspace), workspace.section("evaluation", EvaluationSettings)
    store = Store(workspace.section("resources", ResourceSettings).store)
    with tracker.open() as client:
        registry = Registry(client, tracker.name)
        version, champion = registry.resolve(ref), Champion(registry, workspace / at.DECISIONS)
        comparison, finding = None, "already the champion"
        if version.version != registry.resolve(CHAMPION).version:
            comparison = champion.challenge(version, Corpus(workspace / at.COHORT), store, settings)
            finding = "no comparison is possible: the two were not validated on this workspace's current cohort"
            if comparison:
                difference = with_interval(comparison["difference"], signed=True)
                finding = f"{comparison['verdict']} on validation, {metric_name(settings.metric)} {difference}"
            if not force and (comparison is None or comparison["verdict"] == "worse"):
                raise IcdlabError(f"{label(version)} against the champion: {finding}. --force promotes it anyway")
        champion.promote(version, f"{reason} ({finding})" if reason else finding, comparison)
    say(f"The champion is {label(version)}: {finding}. No sweep will displace it.")


def roll_back() -> None:
    workspace = Workspace.around(Path())
    tracker = tracker_of(workspace)
    with tracker.open() as client:
        version = Champion(Registry(client, tracker.name), workspace / at.DECISIONS).roll_back()
    say(f"The champion is {label(version)} again.")


def export(folder: Path, ref: str | None) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise IcdlabError(f"{folder} already exists; choose a new folder")
    source = model_folder(ref, Path())
    with atomic_folder(folder.resolve()) as scratch:
        for file in (*source.iterdir(), *source.parent.parent.glob("card.md")):
            shutil.copyfile(file, scratch / file.name)
    say(f"Exported. Use it with: icdlab predict NOTES --model {folder}")
    if read_json(folder / "model.json")["sensitivity"] == "restricted":
        say("It was trained on restricted data, and is as restricted as that data.", "yellow")
