"""A sweep as MLflow runs: a parent, and a child per trial. All of it comes from the pipeline's outputs."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from icdlab.data.cohort_record import CohortRecord
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.results import HEADLINE, Evaluation
from icdlab.evaluation.trials import Trial
from icdlab.files.hashing import hash_folder, hash_value
from icdlab.settings import flat
from icdlab.tracking.tracker import Tracker

COSTS = ("seconds", "peak_memory_mb", "peak_gpu_memory_mb", "threshold", "truncated_share")


@dataclass(frozen=True)
class SweepRecord:
    cohort: CohortRecord
    trials: list[Trial]
    promoted: list[Trial]  # the one that a person chose, which may be of another sweep
    evaluation: Evaluation
    params: dict[str, Any]
    report: Path


class RunLog:
    def __init__(self, client: Any, tracker: Tracker, sweep: SweepRecord) -> None:
        self.client, self.tracker, self.sweep = client, tracker, sweep
        self.opened = os.environ.get("MLFLOW_RUN_ID")  # by `mlflow run`
        self.experiment = tracker.experiment(client)
        if self.opened:
            self.experiment = self._opened_run().info.experiment_id

    def write(self) -> dict[str, str]:
        """Log the sweep unless it is there, and return each trial's run id by its name."""
        self._discard_unfinished()
        finished = self._search(f"attributes.status = 'FINISHED' and tags.`icdlab.sweep` = '{self._key}'")
        logged = {run.data.tags.get("icdlab.trial"): run.info.run_id for run in finished}
        if None in logged and not self.opened:
            return {name: run for name, run in logged.items() if name}
        parent = self.opened or self._create(self._title, {})
        children = {trial.name: self._log_child(trial, parent) for trial in self.sweep.trials}
        self._log_parent(parent)
        return children

    def _discard_unfinished(self) -> None:
        """The lock is ours, so whoever left a run open from this workspace is gone. Its children go with it."""
        ours = f"tags.`icdlab.writer` = '{self._writer}'" if self.tracker.server else "tags.`icdlab.sweep` != ''"
        for run in self._search(f"attributes.status = 'RUNNING' and {ours}"):
            if (run_id := run.info.run_id) != self.opened:
                for child in self._search(f"tags.`mlflow.parentRunId` = '{run_id}' and attributes.status != 'RUNNING'"):
                    self.client.delete_run(child.info.run_id)
                self.client.set_terminated(run_id, "KILLED")
                self.client.delete_run(run_id)

    @property
    def _writer(self) -> str:
        return hash_value(socket.gethostname(), str(self.tracker.home))

    @cached_property
    def _key(self) -> str:
        sweep = self.sweep
        return hash_value([trial.key for trial in sweep.trials], hash_folder(sweep.report), sweep.params)

    @property
    def _title(self) -> str:
        experiment = os.environ.get("DVC_EXP_NAME")
        size = f"{len(self.sweep.evaluation.models)} models, {len(self.sweep.trials)} trials"
        return f"{experiment or self.sweep.params.get('preset', 'sweep')} ({self.sweep.cohort.sensitivity}): {size}"

    @cached_property
    def _tags(self) -> dict[str, str]:
        head = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True)
        commit = {"mlflow.source.git.commit": head.stdout.strip()} if head.returncode == 0 else {}
        own = {"icdlab.sweep": self._key, "icdlab.writer": self._writer, "mlflow.source.name": "dvc repro"}
        return {"sensitivity": self.sweep.cohort.sensitivity} | self.sweep.cohort.task.as_json() | commit | own

    def _opened_run(self) -> Any:
        from mlflow.exceptions import MlflowException

        try:
            return self.client.get_run(self.opened)
        except MlflowException:
            raise IcdlabError(
                f"`mlflow run` opened its run in another store; set MLFLOW_TRACKING_URI={self.tracker.uri}"
            ) from None

    def _search(self, condition: str) -> list[Any]:
        return list(self.client.search_runs([self.experiment], condition, max_results=50_000))

    def _create(self, name: str, tags: Mapping[str, str], seconds: float = 0) -> str:
        started = int(1000 * (time.time() - seconds))
        return str(self.client.create_run(self.experiment, started, self._tags | dict(tags), name).info.run_id)

    def write_alone(self, trial: Trial) -> str:
        """The run of a trial that is no part of this sweep."""
        return self._log_trial(trial, {"icdlab.sweep": "", **trial.record.task.as_json()}, {})

    def _log_child(self, trial: Trial, parent: str) -> str:
        tested = {} if trial.error else self.sweep.evaluation.models[trial.variant].trials[trial.seed].metrics
        return self._log_trial(trial, {"mlflow.parentRunId": parent}, tested)

    def _log_trial(self, trial: Trial, tags: dict[str, str], tested: Mapping[str, Interval]) -> str:
        tags |= {"icdlab.trial": trial.name, "icdlab.key": trial.key}
        params = {"variant": trial.variant, "model": trial.model, "seed": trial.seed}
        if trial.error:
            run = self._create(trial.name, tags | {"error": trial.error})
            self._log(run, params, [])
            self.client.set_terminated(run, "FAILED")
            return run
        record = trial.record
        run = self._create(trial.name, tags | {"still_improving": str(record.still_improving).lower()}, record.seconds)
        metrics = [
            *(
                (f"curve/{name}", value, int(point["epoch"]))
                for point in record.curve
                for name, value in point.items()
                if name != "epoch"
            ),
            *((f"val_{name}", record.validation[name], 0) for name in {self.sweep.evaluation.metric, *HEADLINE}),
            *((name, getattr(record, name), 0) for name in COSTS),
            *_with_bounds("test_", tested),
        ]
        self._log(
            run, params | {"device": record.device, "computation": record.computation} | flat(record.settings), metrics
        )
        self.client.set_terminated(run)
        return run

    def _log_parent(self, run: str) -> None:
        evaluation = self.sweep.evaluation
        metrics = [
            metric
            for name, model in evaluation.models.items()
            for metric in _with_bounds(
                f"{name.replace('+', '_')}/test_", {evaluation.metric: model.metrics[evaluation.metric]}
            )
        ]
        sections = {name: self.sweep.params.get(name) for name in ("preset", "cohort", "sweep", "evaluation")}
        self._log(run, flat(sections), metrics)
        verdicts = [f"- {pair.sentence}" for pair in evaluation.verdicts]
        for name, value in (self._tags | {"mlflow.note.content": "\n".join(verdicts)[:7000]}).items():
            self.client.set_tag(run, name, value)
        self.client.update_run(run, name=self._title)
        self.client.log_artifacts(run, str(self.sweep.report), "report")
        if not self.opened:
            self.client.set_terminated(run)

    def _log(self, run: str, params: Mapping[str, Any], metrics: list[tuple[str, float | None, int]]) -> None:
        from mlflow.entities import Metric, Param

        now = int(1000 * time.time())
        self.client.log_batch(
            run,
            [Metric(name, value, now, int(step)) for name, value, step in metrics if value is not None],
            [Param(name, str(value)[:6000]) for name, value in params.items() if value is not None],
        )


def _with_bounds(prefix: str, intervals: Mapping[str, Interval]) -> Iterator[tuple[str, float | None, int]]:
    for name, bounds in intervals.items():
        yield f"{prefix}{name}", bounds.value, 0
        yield f"interval/{prefix}{name}_low", bounds.low, 0
        yield f"interval/{prefix}{name}_high", bounds.high, 0
