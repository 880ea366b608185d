"""MLflow's store: SQLite in the workspace, written by one process at a time, or a server."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import Field, model_validator

from icdlab.errors import IcdlabError
from icdlab.files.atomic import atomic
from icdlab.settings import Settings

DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"  # the first is also where MLflow's own commands look
# How long a command that can do without the tracker waits: for a lock, and for a server's answer
PATIENCE_SECONDS = 3
IMPATIENT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "10", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


class TrackingSettings(Settings):
    name: str = Field("icdlab", pattern=r"^[A-Za-z][\w-]*$")  # of the experiment and of the registered model
    uri: str | None = None  # of an MLflow server

    @model_validator(mode="after")
    def _fit_for_a_server(self) -> Self:
        if self.uri and not re.fullmatch(r"https?://[^@\s]+", self.uri):
            raise ValueError(
                "uri is a server's http(s) address, without a password, since this file goes to git; "
                "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD take those"
            )
        if self.uri and self.name == "icdlab":
            raise ValueError("on a server, studies of one name share a champion; give this one a name of its own")
        return self


def _uri(database: Path) -> str:
    return f"sqlite:///{database}"


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@dataclass(frozen=True)
class Tracker:
    home: Path
    name: str
    server: str | None = None

    @property
    def uri(self) -> str:
        return self.server or _uri(self.home / DATABASE)

    @property
    def artifacts(self) -> Path:
        return self.home / ARTIFACTS

    @property
    def private(self) -> Path:
        return self.home / ".icdlab"

    @property
    def journal(self) -> Path:
        """Of what has yet to reach it."""
        return self.private / "journal"

    @property
    def exists(self) -> bool:
        return (self.home / DATABASE).is_file()

    @property
    def state(self) -> str:
        """Changes whenever the workspace's own store does."""
        status = None if self.server else (self.home / DATABASE).stat()
        return f"{self.uri} {self.name} {status and (status.st_size, status.st_mtime_ns)}"

    @contextmanager
    def open(self, create: bool = False, only_reads: bool = False) -> Iterator[Any]:
        """An `MlflowClient`. MLFLOW_TRACKING_URI is ignored, so nothing goes to a server by accident."""
        if not (create or self.server or self.exists):
            raise IcdlabError(f"there is no MLflow store in {self.home}; run `dvc repro` there first")
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")  # no connection outlives the lock
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # its own seven take minutes to fail
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        with nullcontext() if only_reads else self._lock:
            # A database that is killed while its tables are made cannot be opened again.
            if not (self.server or self.exists):
                with atomic(self.home / DATABASE) as scratch:
                    mlflow.MlflowClient(_uri(scratch), _uri(scratch)).search_registered_models()
            client = mlflow.MlflowClient(self.uri, self.uri)
            if not self.server:
                self._follow_move(client)
            try:
                yield client
            except mlflow.MlflowException as error:  # no note is ever sent, so none can be in this message
                if not self.server:
                    raise
                raise IcdlabError(f"tracking.uri: {self.server} failed: {error.message[:300]}") from None

    @contextmanager
    def open_briefly(self) -> Iterator[Any]:
        """As `open`, but whatever is in the way is an error within seconds. MLflow itself would wait for minutes."""
        self.require_readable()
        import_module("mlflow")  # which takes seconds, and so comes before the lock
        try:
            with self._lock.acquire(PATIENCE_SECONDS), _environment(IMPATIENT), self.open() as client:
                yield client
        except Timeout:
            raise IcdlabError("another icdlab command is writing to MLflow") from None

    def require_readable(self) -> None:
        self._probe("SELECT count(*) FROM registered_models", "read")

    def require_writable(self) -> None:
        """SQLite lets nobody write while any program reads."""
        self._probe("BEGIN EXCLUSIVE", "written")

    def _probe(self, statement: str, done: str) -> None:
        if self.server:
            return
        existing = f"{(self.home / DATABASE).absolute().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(existing, timeout=PATIENCE_SECONDS, uri=True)) as database:
                database.execute(statement)
        except sqlite3.Error as error:
            raise IcdlabError(f"{DATABASE} cannot be {done}: {error}") from None

    @property
    def _lock(self) -> BaseFileLock:
        return FileLock(self.private / "mlflow.lock", is_singleton=True)

    def experiment(self, client: Any, suffix: str = "") -> str:
        if found := client.get_experiment_by_name(self.name + suffix):
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return str(client.create_experiment(self.name + suffix, None if self.server else str(self.artifacts), tags))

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
