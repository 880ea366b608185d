"""Whatever is wrong with MLflow's store, the model that is checked out goes on working."""

import socket
import sqlite3
import time
from contextlib import closing, contextmanager

from filelock import FileLock
from studies import invented_rows, write_notes

from icdlab.tracking.tracker import IMPATIENT
from icdlab.workspace.layout import Workspace


@contextmanager
def holding(study, *statements):
    with closing(sqlite3.connect(study / "mlflow.db", autocommit=True)) as database:
        for statement in statements:
            database.execute(statement).fetchall()
        yield


def reading(study):
    return holding(study, "BEGIN", "SELECT * FROM runs")


@contextmanager
def replaced(path, content):
    before = path.read_bytes()
    path.write_bytes(content)
    yield
    path.write_bytes(before)


@contextmanager
def silent_server(study):
    with socket.create_server(("127.0.0.1", 0)) as server:
        study.set({"tracking.uri": f"http://127.0.0.1:{server.getsockname()[1]}", "tracking.name": "ours"})
        yield
        study.set({"tracking.uri": None, "tracking.name": "icdlab"})


def test_no_trouble_of_the_tracker_stops_a_prediction_or_loses_a_choice(lab, tmp_path, monkeypatch):
    monkeypatch.setattr("icdlab.tracking.tracker.PATIENCE_SECONDS", 0.2)
    monkeypatch.setitem(IMPATIENT, "MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    two = {"sweep.run": ["tfidf", "stiff"], "models.stiff": {"extends": "tfidf", "inverse_penalty": 0.01}}
    study = lab.new([write_notes(tmp_path / "notes.csv", invented_rows(120))], two)
    study.dvc("repro")
    expected, versions = study.predict(), study.versions()
    [other] = [number for number, key in versions.items() if key != study.aliased()]
    troubles = {
        "reader": reading(study),
        "writer": holding(study, "BEGIN EXCLUSIVE"),
        "another command": FileLock(study / ".icdlab/mlflow.lock"),
        "damage": replaced(study / "mlflow.db", b"not a database" * 100),
        "server": silent_server(study),
    }
    for name, trouble in troubles.items():
        (study / ".icdlab/alias.json").write_text("{")
        with trouble:
            started = time.monotonic()
            assert study.predict() == expected and "Exported" in study.icdlab("export", tmp_path / name), name
            assert time.monotonic() - started < 19, name  # MLflow waits 20 seconds for SQLite, and 120 for a server

    with Workspace(study.root).tracker.open() as client:
        client.set_registered_model_alias("icdlab", "champion", str(other))
    with reading(study):
        assert study.predict() == study.predict() == study.predict(str(other)) != expected
        assert len(study.read("champion.json")) == 1
        study.icdlab("promote", "--rollback")
    assert study.predict() == expected and study.aliased() != versions[other]
