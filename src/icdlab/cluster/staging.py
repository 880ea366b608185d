"""How inputs reach a worker and results the store: directly, or through storage that a cluster's nodes share."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from icdlab.cluster.storage import STORAGE_FAILED, Storage
from icdlab.errors import IcdlabError
from icdlab.evaluation.trials import TrialRecord
from icdlab.files.atomic import build_once, remove, remove_abandoned
from icdlab.trials.job import Job
from icdlab.trials.running import CHECKPOINT, run_trial
from icdlab.trials.store import STALE_SECONDS, Store

OnEpoch = Callable[[dict[str, float]], None]
PREFIX = "icdlab-node-"


@dataclass(frozen=True)
class Staging:
    """On this machine. The driver calls `collect` and `forget_checkpoints`; workers call the rest."""

    store: Store

    def collect(self, key: str) -> bool:
        """Whether this trial is finished, and so now in the store."""
        return self.store.trial(key).exists()

    def forget_checkpoints(self, wanted: set[str]) -> None:
        self.store.forget_checkpoints(wanted)

    def fetch(self, job: Job) -> Job:
        """The job with inputs that this worker can read."""
        return job

    def run(self, job: Job, on_epoch: OnEpoch) -> TrialRecord:
        return run_trial(job, self.store, on_epoch)


@dataclass(frozen=True)
class SharedStaging(Staging):
    """Inputs, checkpoints and results pass through shared storage. A node keeps one copy of the inputs."""

    storage: Storage
    workspace: str  # a hash, which keeps different workspaces' copies on a node apart

    def send(self, inputs: Sequence[Path]) -> None:
        for folder in inputs:
            if not self.storage.has(name := self._archive(folder)):
                self.storage.put_folder(folder, name)

    def collect(self, key: str) -> bool:
        folder = self.store.trial(key)
        if not folder.exists() and self.storage.has(self._archive(folder)):
            build_once(folder, partial(self.storage.get_folder, self._archive(folder)))
        return folder.exists()

    def forget_checkpoints(self, wanted: set[str]) -> None:
        for key, age in self.storage.ages("running").items():
            if key not in wanted and age > STALE_SECONDS:
                self.storage.delete(f"running/{key}")

    def fetch(self, job: Job) -> Job:
        root = self._node_folder()

        def local(folder: Path) -> Path:
            target = root / folder.relative_to(self.store.root)
            return build_once(target, partial(self.storage.get_folder, self._archive(folder)))

        features = {role: local(folder) for role, folder in job.features.items()}
        return replace(job, corpus=local(job.corpus), concepts=job.concepts and local(job.concepts), features=features)

    def run(self, job: Job, on_epoch: OnEpoch) -> TrialRecord:
        job, store = self.fetch(job), replace(self.store, root=self._node_folder())
        checkpoint, shared = store.running(job.key) / CHECKPOINT, f"running/{job.key}"
        if self.storage.has(shared):
            self.storage.get(shared, checkpoint)
        record = run_trial(job, store, on_epoch, partial(self.storage.put, checkpoint, shared))
        self.storage.put_folder(store.trial(job.key), self._archive(self.store.trial(job.key)))
        self.storage.delete(shared)
        remove(store.trial(job.key))
        return record

    def check_node(self, inputs: Sequence[Path]) -> None:
        if not all(self.storage.has(self._archive(folder)) for folder in inputs):
            raise IcdlabError(f"{STORAGE_FAILED}: a node does not find in {self.storage.uri} what was put there")

    def clear_node(self) -> None:
        remove(self._node_folder())

    def _archive(self, folder: Path) -> str:
        return f"{folder.relative_to(self.store.root)}.zip"

    def _node_folder(self) -> Path:
        """Named after the node's Ray process, the workers' parent, so that it is cleared once that is gone."""
        temporary = Path(tempfile.gettempdir())
        remove_abandoned(temporary, PREFIX)
        folder = temporary / f"{PREFIX}{os.getppid()}-{self.workspace}"
        folder.mkdir(0o700, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise IcdlabError(f"{folder} on a node belongs to another user, and must not hold notes")
        return folder
