"""Trials and searches on Ray Tune. Import this only inside `connect`."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ray import tune

from icdlab.cluster import nodes
from icdlab.cluster.progress import LOST, ProgressLines
from icdlab.cluster.recording import Recording
from icdlab.cluster.resources import Amounts, ResourceSettings, fits, share_of_card, spelled
from icdlab.cluster.staging import Staging
from icdlab.cluster.usage import Reporter
from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError, describe
from icdlab.evaluation.scoring import split_scorer
from icdlab.tracking.descriptions import RunDescription, summary_metrics
from icdlab.tracking.trial_runs import SweepLog
from icdlab.training.device import Card
from icdlab.training.session import Session
from icdlab.trials.job import Job
from icdlab.trials.space import Range, SearchRecord, SearchSettings, TriedSettings

ATTEMPTS = 3  # for a trial whose process or node dies; each resumes from the checkpoint
PATIENCE_SECONDS = 300  # for a node to come back, when no other has what a trial needs
Config = dict[str, Any]


@dataclass(frozen=True)
class Runner:
    folder: Path
    resources: ResourceSettings
    trials: int  # in the whole sweep, so that a trial's share of the CPUs does not depend on what is left to do
    say: Callable[[str], None]
    log: SweepLog | None

    @cached_property
    def card(self) -> Card | None:
        return nodes.smallest_card(self.say)

    @cached_property
    def _shares(self) -> dict[str, float]:
        """By variant, since its seeds need the same."""
        return {}

    def request(self, job: Job) -> dict[str, float]:
        name, recipe = job.variant.name, job.variant.recipe
        if name not in self._shares:
            self._shares[name] = float(recipe.uses_gpu)
            if recipe.uses_gpu and self.card:
                self._shares[name] = share_of_card(recipe.gpu_memory(job.data), self.card.memory)
        return self.resources.request(name, self._shares[name], nodes.sizes(bool(self.card)), self.trials)

    def train(self, jobs: Sequence[Job], staging: Staging) -> list[str | None]:
        """Each job's error, or None if it is now in the store. Jobs start in this order."""
        requests = list(map(self.request, jobs))
        with nodes.supplied(staging, jobs):
            results = self._run(
                partial(_train, jobs=jobs, staging=staging),
                {"job": tune.grid_search(list(range(len(jobs))))},
                lambda config: requests[config["job"]],
                ProgressLines(self.say, lambda config: jobs[config["job"]].name, len(jobs)),
                lambda log, trial: log.of_trial(jobs[trial.config["job"]]),
            )
        errors = {r.config["job"]: r.metrics.get("error") for r in results if r.config and r.metrics}
        return [None if staging.collect(job.key) else errors.get(index) or LOST for index, job in enumerate(jobs)]

    def search(self, job: Job, settings: SearchSettings, staging: Staging) -> SearchRecord:
        """Optuna proposes settings and ASHA stops weak ones early. Test notes are never read."""
        import optuna
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        optuna.logging.set_verbosity(logging.ERROR)
        request = self.request(job)
        with nodes.supplied(staging, [job]):
            results = self._run(
                partial(_try_settings, job=job, metric=settings.metric, staging=staging),
                {key: _domain(values) for key, values in settings.space.items()},
                lambda config: request,
                ProgressLines(self.say, lambda config: f"{job.variant.name} search {_brief(config)}", settings.trials),
                lambda log, trial: log.of_search(job, trial.config, trial.trial_id),
                search_alg=OptunaSearch(seed=0),
                scheduler=ASHAScheduler(max_t=10**6, grace_period=settings.grace_epochs, reduction_factor=3),
                num_samples=settings.trials,
                metric="score",
                mode="max",
            )
        tried = [
            TriedSettings(settings=r.config, score=r.metrics["score"], epochs=r.metrics.get("epoch"))
            for r in results
            if r.metrics and "score" in r.metrics and not r.metrics.get("error")
        ]
        if not tried:
            raise IcdlabError(f"every trial of the search for {job.variant.name} failed")
        return SearchRecord(metric=settings.metric, winner=max(tried, key=lambda own: own.score).settings, trials=tried)

    def _run(
        self,
        work: Callable[[Config], None],
        space: Config,
        request: Callable[[Config], Amounts],
        progress: ProgressLines,
        describe_run: Callable[[SweepLog, Any], RunDescription],
        **options: Any,
    ) -> Any:
        def trainable(config: Config) -> None:
            _guarded(work, config, int(request(config)["CPU"]))

        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # its tracebacks could quote a note
        recording = [Recording(self.log.journal, partial(describe_run, self.log))] if self.log else []
        run_config = tune.RunConfig(
            storage_path=str(self.folder / "tune"),
            verbose=0,
            callbacks=[progress, _Stranded(request), *recording],
            failure_config=tune.FailureConfig(max_failures=ATTEMPTS - 1),
        )
        # A new worker spends many seconds on imports, so workers are reused.
        tune_config = tune.TuneConfig(reuse_actors=True, **options)
        resourced = tune.with_resources(trainable, lambda config: tune.PlacementGroupFactory([dict(request(config))]))
        return tune.Tuner(resourced, param_space=space, tune_config=tune_config, run_config=run_config).fit()


class _Stranded(tune.Callback):
    """Ends a sweep in which nothing runs, because the only nodes that would do have been lost."""

    def __init__(self, request: Callable[[Config], Amounts]) -> None:
        self.request, self.last_running = request, time.monotonic()

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        if any(trial.status == "RUNNING" for trial in trials):
            self.last_running = time.monotonic()
        elif time.monotonic() - self.last_running > PATIENCE_SECONDS:
            self.last_running, sizes = time.monotonic(), nodes.sizes(with_gpus=True)
            for request in (self.request(trial.config) for trial in trials if trial.status == "PENDING"):
                if not fits(request, sizes):
                    raise IcdlabError(f"the cluster has lost every node with {spelled(request)}; finished work is kept")


def _guarded(work: Callable[[Config], None], config: Config, threads: int) -> None:
    """An error ends its own trial only, and reaches Ray's logs in safe words only."""
    import torch

    os.umask(0o077)
    torch.set_num_threads(threads)
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads > 1).lower()
    try:
        work(config)
    except Exception as error:
        if os.environ.get("ICDLAB_DEBUG"):
            raise
        tune.report({"error": describe(error), "score": 0.0})


def _train(config: Config, jobs: Sequence[Job], staging: Staging) -> None:
    place = {"place": nodes.here(staging)}
    tune.report(place | {"starting": True})
    job = staging.fetch(jobs[config["job"]])
    reporter = Reporter(len(job.data.corpus.rows("train")))
    with reporter.sampling():
        record = staging.run(jobs[config["job"]], reporter.epoch)
    tune.report(place | {"summary": summary_metrics(record)})


def _try_settings(config: Config, job: Job, metric: str, staging: Staging) -> None:
    job = staging.fetch(job)
    best, reporter = 0.0, Reporter(len(job.data.corpus.rows("train")))

    def report(point: dict[str, float]) -> None:
        nonlocal best
        best = max(best, point[f"val_{metric}"])
        reporter.epoch(point, score=best)

    model, scores = replace(job, variant=job.variant.changed(config)).fit(Session(job.seed, on_epoch=report))
    if not model.curve:
        tune.report({"score": split_scorer(Corpus(job.corpus), "val", scores).point(names=[metric])[metric]})


def _domain(values: Range) -> Any:
    if values.log:
        return tune.loguniform(*values.log)
    return tune.uniform(*values.uniform) if values.uniform else tune.choice(list(values.choice or ()))


def _brief(config: Config) -> str:
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in config.items()
    )
