"""MLflow's store: SQLite in the workspace, written by one process at a time."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic
from icdlab.settings import Settings

DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"  # the first is also where MLflow's own commands look
PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


class TrackingSettings(Settings):
    name: str = Field("icdlab", pattern=r"^[A-Za-z][\w-]*$")  # of the experiment and of the registered model


def _uri(database: Path) -> str:
    return f"sqlite:///{database}"


@dataclass(frozen=True)
class Tracker:
    home: Path
    name: str

    @property
    def uri(self) -> str:
        return _uri(self.home / DATABASE)

    @property
    def artifacts(self) -> Path:
        return self.home / ARTIFACTS

    @property
    def exists(self) -> bool:
        return (self.home / DATABASE).is_file()

    @contextmanager
    def open(self, create: bool = False) -> Iterator[Any]:
        """An `MlflowClient`. MLFLOW_TRACKING_URI is ignored, so nothing goes to a server by accident."""
        if not (create or self.exists):
            raise IcdlabError(f"there is no MLflow store in {self.home}; run `dvc repro` there first")
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")  # no connection outlives the lock
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        with FileLock(self.home / ".icdlab" / "mlflow.lock"):
            if not self.exists:  # a database that is killed while its tables are made cannot be opened again
                with atomic(self.home / DATABASE) as scratch:
                    mlflow.MlflowClient(_uri(scratch), _uri(scratch)).search_registered_models()
            client = mlflow.MlflowClient(self.uri, self.uri)
            self._follow_move(client)
            yield client

    def experiment(self, client: Any) -> str:
        if found := client.get_experiment_by_name(self.name):
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return str(client.create_experiment(self.name, str(self.artifacts), tags))

    def leaderboard_view(self, client: Any, metric: str) -> str:
        """Save a view of the trials, best on validation first, and return its place in MLflow's UI."""
        shown = {
            f"metrics.`{name}`": 180 for name in (f"val_{metric}", f"test_{metric}", "test_micro_f1_tuned", "test_map")
        }
        view = {
            "searchFilter": "tags.`icdlab.trial` != ''",
            "orderByKey": f"metrics.`val_{metric}`",
            "orderByAsc": False,
            "selectedColumns": [*shown, "tags.`sensitivity`"],
            "columnWidths": shown,
        }
        experiment = self.experiment(client)
        client.set_experiment_tag(experiment, "mlflow.sharedViewState.leaderboard", json.dumps(view))
        return f"/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=leaderboard"

    def _follow_move(self, client: Any) -> None:
        """MLflow keeps absolute paths, and has no call that changes them."""
        found = client.get_experiment_by_name(self.name)
        if not found or Path(found.artifact_location).name != ARTIFACTS:
            return
        old, new = f"{Path(found.artifact_location).parent}/", f"{self.home}/"
        if old != new:
            with closing(sqlite3.connect(self.home / DATABASE)) as database, database:
                for table, columns in PATH_COLUMNS.items():
                    for column in columns:
                        database.execute(
                            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                            f"WHERE substr({column}, 1, length(:old)) = :old",
                            {"old": old, "new": new},
                        )
