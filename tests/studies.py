"""Studies under real git and DVC. Their stages run in this process and without Ray, so a `dvc repro` takes seconds."""

import contextlib
import io
import json
import logging
import os
import shlex
from pathlib import Path
from random import Random
from unittest import mock

import pyarrow.parquet as pq
from building import write_rows
from pipelines import CHEAP, COMMON, IDENTITY, InProcess, change
from processes import environment, run
from typer.testing import CliRunner

from icdlab import IcdlabError
from icdlab.cli import app
from icdlab.commands.stage import stage
from icdlab.data.sources.demo import invent_note
from icdlab.workspace.creation import choose_params, create_workspace
from icdlab.workspace.layout import Workspace

HEADER = ("id", "patient_id", "text", "codes")
TEXT = "Known hypertension and GERD. Denies fever."
QUICK = CHEAP | {"source.system": "icd10", "source.sensitivity": "open", "sweep": {"run": ["tfidf"], "seeds": 1}}
# A whole model in a user's own file, with a seed that matters and a setting that can be searched.
MINE = """
import numpy as np

from icdlab.models.tfidf import Tfidf


class Mine(Tfidf):
    seeded = True
    noise: float = 0.05

    def fit(self, data, session):
        model = super().fit(data, session)
        model.arrays["bias"] += np.random.default_rng(session.seed).normal(0, self.noise, len(model.labels))
        return model
"""


def invented_rows(count, first=0, wrong=False):
    """Two notes in a row may be one patient's. With `wrong`, the codes are not the notes'."""
    rows = []
    for number in range(first, first + count):
        random = Random(number)
        present, others = ([code for code in COMMON[:4] if random.random() < 0.35] for _ in range(2))
        rows.append(
            (f"n{number}", f"p{number * 4 // 5}", invent_note(random, present), ";".join(others if wrong else present))
        )
    return rows


def write_notes(path, rows):
    return write_rows(path, [HEADER, *rows])


class Lab:
    """Where studies are made. It knows every trial that has been trained in any of them."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.runner = folder, InProcess(monkeypatch)
        for name, value in environment(**IDENTITY).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("dvc.stage.run._run", _run_stage)
        monkeypatch.setattr("icdlab.report.page.FIGURES", {})
        monkeypatch.setattr("icdlab.report.model_page.MODEL_FIGURES", {})
        monkeypatch.setattr("icdlab.commands.stage.watch_dvc", lambda: None)

    def new(self, data, settings=None, name="study"):
        create_workspace(self.folder / name, choose_params("table", data, QUICK | (settings or {})))
        study = Study(self.folder / name)
        study.dvc("remote add --default lab", self.folder / "remote")
        return study

    def clone(self, study, name="clone"):
        run(self.folder, "git", "clone", "-q", study.root, name)
        clone = Study(self.folder / name)
        clone.dvc("pull")
        return clone

    def trained(self):
        """Since this was last asked."""
        names, self.runner.trained = self.runner.trained, []
        return sorted(names)


class Study:
    def __init__(self, root):
        self.root = root

    def __truediv__(self, place):
        return self.root / place

    def dvc(self, words, *more, fails=False):
        from dvc.cli import main

        output = io.StringIO()
        handler = logging.StreamHandler(output)
        logging.getLogger("dvc").addHandler(handler)
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
            mock.patch("sys.argv", ["dvc"]),  # DVC parses these too, and they are pytest's
        ):
            status = main([*shlex.split(words), *map(str, more)])
        logging.getLogger("dvc").removeHandler(handler)
        assert bool(status) == fails, output.getvalue()[-3000:]
        return output.getvalue()

    def icdlab(self, *arguments):
        """What it prints, or its error."""
        with contextlib.chdir(self.root):
            result = CliRunner().invoke(app, list(map(str, arguments)), input=TEXT, catch_exceptions=True)
        if result.exception and not isinstance(result.exception, IcdlabError):
            raise result.exception
        return str(result.exception or result.stdout)

    def git(self, *arguments):
        return run(self.root, "git", *arguments).strip()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Work")
        return self.git("rev-parse", "HEAD")

    def set(self, settings):
        change(Workspace(self.root), settings)

    def predict(self, ref="champion", *options):
        return json.loads(self.icdlab("predict", "-", "--top=3", "--model", ref, *options))

    def read(self, place):
        return json.loads((self / place).read_text())

    def splits(self):
        rows = pq.read_table(self / "data/cohort/notes.parquet", columns=["patient", "split"]).to_pylist()
        return {row["patient"]: row["split"] for row in rows}

    def aliased(self):
        """The key of the version at MLflow's alias."""
        with Workspace(self.root).tracker.open() as client:
            return client.get_model_version_by_alias("icdlab", "champion").tags["key"]

    def versions(self):
        with Workspace(self.root).tracker.open() as client:
            return {int(version.version): version.tags["key"] for version in client.search_model_versions()}


def _run_stage(executable, command, cwd, env, **_):
    from dvc.stage.exceptions import StageCmdFailedError

    with contextlib.chdir(Path(cwd)), mock.patch.dict(os.environ, env):
        try:
            stage(command.removeprefix("icdlab stage "))
        except IcdlabError as error:
            print(f"Error: {error}")
            raise StageCmdFailedError(command, 1) from None
