"""A finished sweep into MLflow: its runs, a version per kept model, and the champion."""

from pathlib import Path
from typing import Any

from icdlab.data.corpus import TASK
from icdlab.evaluation.trials import best_trials, mean_validation
from icdlab.experiments.champion import Champion
from icdlab.experiments.registry import Registry, label
from icdlab.experiments.runs import RunLog, SweepRecord
from icdlab.experiments.tracking import Tracker
from icdlab.report.card import model_card


def publish(sweep: SweepRecord, tracker: Tracker, decisions: Path) -> dict[str, Any]:
    metric = sweep.evaluation["metric"]
    validation, versions = mean_validation(sweep.trials, metric), {}
    best = {trial.variant: trial for trial in best_trials(sweep.trials, metric)}
    # Each variant's best seed comes last, and so stands for it in `versions`.
    kept = sorted((t for t in sweep.trials if t.model_folder), key=lambda trial: trial is best[trial.variant])
    with tracker.open(create=True) as client:
        runs, registry = RunLog(client, tracker, sweep).write(), Registry(client, tracker.name)
        for trial in kept:
            tags = {name: sweep.facts[name] for name in ("sensitivity", *TASK)} | {
                "threshold": trial.record["threshold"],
                f"val_{metric}": validation[trial.variant],
            }
            card = model_card(trial, sweep.facts, sweep.evaluation, sweep.explanation)
            versions[trial.variant] = registry.register(trial, runs[trial.name], card, tags, tracker.private)
        registry.mark_current({variant: version.version for variant, version in versions.items()})
        champion, why = Champion(registry, decisions).after_sweep(
            versions[sweep.evaluation["best_on_validation"]], metric, {trial.key for trial in sweep.trials}
        )
    return {
        "champion": label(champion),
        "because": why,
        "versions": {name: int(v.version) for name, v in versions.items()},
    }
