"""Workspaces for tests: their data, and their stages run in this process and without Ray."""

import json
import re
from importlib import import_module
from random import Random

import yaml
from building import write_rows
from processes import run

from icdlab.cluster.sweep import Sweep
from icdlab.data.sources.demo import CONDITIONS, invent_note
from icdlab.errors import describe
from icdlab.settings import merge, nested
from icdlab.workspace.creation import choose_params, workspace_files
from icdlab.workspace.layout import Workspace
from icdlab.workspace.pipeline import FIRST_STAGES, STAGES

MARKER = "zebrafinch"  # stands in one patient's notes only
COMMON = list(CONDITIONS)[:6]
IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
CHEAP = {"explain": {"pairs": 2, "masking_pairs": 4, "notes": 20, "cases": 1}, "evaluation.replicates": 100}


def write_table(path, count=240, codes=COMMON):
    """The marked patient has short notes, many of them and with many codes, as case studies prefer."""
    random, rows = Random(0), []
    for number in range(count):
        present = [code for code in codes if random.random() < 0.3]
        split = "train" if number % 10 < 6 else "val" if number % 10 < 8 else "test"
        rows.append((f"n{number}", f"p{number}", invent_note(random, present), ";".join(present), split))
    for number, split in enumerate(["train"] * 8 + ["test"]):
        text = f"{MARKER} hypertension {MARKER}. Hyperlipidemia {MARKER} diabetes {number}"
        rows.append((f"m{number}", f"marked-{split}", text, ";".join(COMMON[:3]), split))
    return write_rows(path, [("id", "patient_id", "text", "codes", "split"), *rows])


def write_workspace(folder, preset, data=(), settings=None):
    for name, content in workspace_files(choose_params(preset, data, CHEAP | (settings or {})), folder).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return Workspace(folder)


def init(folder, data, models, settings):
    options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    run(
        data.parent,
        "icdlab",
        "init",
        folder,
        "--preset=table",
        "--data",
        data.name,
        "--models",
        models,
        "--seeds=1",
        *options,
    )
    return folder


def change(workspace, settings):
    params = yaml.safe_load((workspace / "params.yaml").read_text())
    (workspace / "params.yaml").write_text(yaml.safe_dump(merge(params, nested(settings))))


def stages_run(output):
    return re.findall(r"Running stage '(\w+)'", output)


class InProcess:
    """Stands in for Ray, and remembers what it was asked to train."""

    def __init__(self, monkeypatch):
        self.trained, self.keys = [], []
        monkeypatch.setattr(Sweep, "_runner", self)

    def train(self, jobs, staging):
        errors = []
        for job in jobs:
            self.trained.append(job.name)
            self.keys.append(job.key)
            try:
                staging.run(job, lambda point: None)
                errors.append(None)
            except Exception as error:
                errors.append(describe(error))
        return errors


def run_stages(workspace, first="prepare", last="register"):
    names = [*FIRST_STAGES, *STAGES]
    for name in names[names.index(first) : names.index(last) + 1]:
        import_module(f"icdlab.stages.{name}").run(Workspace(workspace.root))
