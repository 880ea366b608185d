"""Trials and searches on Ray Tune. Import this only inside `local_cluster`."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError, describe
from icdlab.evaluation.scoring import split_scorer
from icdlab.experiments.space import Range, SearchSettings
from icdlab.experiments.store import Store
from icdlab.experiments.trial import Job, run_trial
from icdlab.settings import nested
from icdlab.training.session import Session

LOST = "its process died, perhaps for lack of memory"
ATTEMPTS = 3  # for a trial whose process dies; each resumes from the checkpoint


@dataclass(frozen=True)
class Runner:
    folder: Path
    resources: dict[str, float]
    say: Callable[[str], None]

    def train(self, jobs: Sequence[Job], store: Store) -> list[str | None]:
        """Each job's error, or None if it is now in the store."""
        progress = _Progress(self.say, lambda config: jobs[config["job"]].name, len(jobs))
        space = {"job": tune.grid_search(list(range(len(jobs))))}
        results = self._run(partial(_train, jobs=jobs, store=store), space, progress)
        errors = {r.config["job"]: r.metrics.get("error") for r in results if r.config and r.metrics}
        return [None if store.trial(job.key).exists() else errors.get(index) or LOST for index, job in enumerate(jobs)]

    def search(self, job: Job, settings: SearchSettings) -> dict[str, Any]:
        """Optuna proposes settings and ASHA stops weak ones early. Test notes are never read."""
        import optuna
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        optuna.logging.set_verbosity(logging.ERROR)
        results = self._run(
            partial(_try_settings, job=job, metric=settings.metric),
            {key: _domain(values) for key, values in settings.space.items()},
            _Progress(self.say, lambda config: f"{job.name} search {_brief(config)}", settings.trials),
            search_alg=OptunaSearch(seed=0),
            scheduler=ASHAScheduler(max_t=10**6, grace_period=settings.grace_epochs, reduction_factor=3),
            num_samples=settings.trials,
            metric="score",
            mode="max",
        )
        tried = [
            {"settings": r.config, "score": r.metrics["score"], "epochs": r.metrics.get("epoch")}
            for r in results
            if r.metrics and "score" in r.metrics and not r.metrics.get("error")
        ]
        if not tried:
            raise IcdlabError(f"every trial of the search for {job.name} failed")
        return {
            "metric": settings.metric,
            "winner": max(tried, key=lambda t: t["score"])["settings"],
            "trials": tried,
        }

    def _run(
        self,
        work: Callable[[dict[str, Any]], None],
        space: dict[str, Any],
        progress: "_Progress",
        **options: Any,
    ) -> Any:
        threads = int(self.resources["cpu"])

        def trainable(config: dict[str, Any]) -> None:
            _guarded(work, config, threads)

        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # its tracebacks could quote a note
        run_config = tune.RunConfig(
            storage_path=str(self.folder / "tune"),
            verbose=0,
            callbacks=[progress],
            failure_config=tune.FailureConfig(max_failures=ATTEMPTS - 1),
        )
        # A new worker spends many seconds on imports, so workers are reused.
        tune_config = tune.TuneConfig(reuse_actors=True, **options)
        resourced = tune.with_resources(trainable, self.resources)
        return tune.Tuner(resourced, param_space=space, tune_config=tune_config, run_config=run_config).fit()


def _guarded(work: Callable[[dict[str, Any]], None], config: dict[str, Any], threads: int) -> None:
    """An error ends its own trial only, and reaches Ray's logs in safe words only."""
    import torch

    torch.set_num_threads(threads)
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads > 1).lower()
    try:
        work(config)
    except Exception as error:
        if os.environ.get("ICDLAB_DEBUG"):
            raise
        tune.report({"error": describe(error), "score": 0.0})


def _train(config: dict[str, Any], jobs: Sequence[Job], store: Store) -> None:
    run_trial(jobs[config["job"]], store, tune.report)
    tune.report({"finished": True})


def _try_settings(config: dict[str, Any], job: Job, metric: str) -> None:
    best = 0.0

    def report(point: dict[str, float]) -> None:
        nonlocal best
        best = max(best, point[f"val_{metric}"])
        tune.report(point | {"score": best})

    model, scores = job.changed(nested(config)).fit(Session(job.seed, on_epoch=report))
    if not model.curve:
        tune.report({"score": split_scorer(Corpus(job.corpus), "val", scores).point(names=[metric])[metric]})


def _domain(values: Range) -> Any:
    if values.log:
        return tune.loguniform(*values.log)
    return tune.uniform(*values.uniform) if values.uniform else tune.choice(list(values.choice or ()))


def _brief(config: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in config.items()
    )


class _Progress(tune.Callback):
    """A line per finished trial, and per epoch once a trial has been quiet for a while."""

    QUIET_SECONDS = 15

    def __init__(self, say: Callable[[str], None], name: Callable[[dict[str, Any]], str], total: int) -> None:
        self.say, self.name, self.total, self.done = say, name, total, 0
        self.spoke: dict[str, float] = {}

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
        seconds = result["time_total_s"]
        if "train_loss" in result and seconds - self.spoke.get(trial.trial_id, 0) > self.QUIET_SECONDS:
            self.spoke[trial.trial_id] = seconds
            figures = f"loss {result['train_loss']:.4f}, validation MAP {result['val_map']:.3f}"
            self.say(f"        {self.name(trial.config)}: epoch {result['epoch']}, {figures}")

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        result = trial.last_result
        self._close(
            trial,
            f"FAILED: {result['error']}" if result.get("error") else f"{result.get('time_total_s', 0):.0f} s",
        )

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._close(trial, f"FAILED: {trial.get_error() if os.environ.get('ICDLAB_DEBUG') else LOST}")

    def _close(self, trial: Any, outcome: str) -> None:
        self.done += 1
        self.say(f"{self.done:>3}/{self.total:<3} {self.name(trial.config)}: {outcome}")
