"""A finished sweep into MLflow: its runs, and a version per kept model. The champion is not touched here."""

from typing import Any

from icdlab.evaluation.trials import Trial
from icdlab.report.card_paths import card_path
from icdlab.tracking.registry import Registry
from icdlab.tracking.runs import RunLog, SweepRecord
from icdlab.tracking.tracker import Tracker


def publish(sweep: SweepRecord, tracker: Tracker, client: Any) -> None:
    log, registry = RunLog(client, tracker, sweep), Registry(client, tracker.name)
    runs = log.write()
    for trial in sweep.trials:
        if trial.model_folder:
            card = card_path(sweep.report, trial.variant, trial.key).read_text(encoding="utf-8")
            registry.register(trial, runs[trial.name], card, _tags(trial, sweep), tracker.private)
    for trial in sweep.promoted:
        if not registry.with_key(trial.key):  # a colleague's, from a sweep that this store never saw
            card = card_path(trial.sweep_folder, trial.variant, trial.key).read_text(encoding="utf-8")
            registry.register(trial, log.write_alone(trial), card, _tags(trial, sweep), tracker.private)


def _tags(trial: Trial, sweep: SweepRecord) -> dict[str, Any]:
    metric = sweep.evaluation.metric
    own = {
        "threshold": trial.record.threshold,
        "still_improving": str(trial.record.still_improving).lower(),
        f"val_{metric}": trial.record.score(metric),
    }
    return {"sensitivity": sweep.cohort.sensitivity} | trial.record.task.as_json() | own
