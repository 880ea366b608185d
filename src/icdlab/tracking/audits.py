"""`icdlab evaluate` in MLflow. Its runs have an experiment of their own, apart from the sweeps'."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icdlab.evaluation.bootstrap import Interval
from icdlab.files.hashing import hash_folder
from icdlab.tracking.descriptions import Dataset, RunDescription, with_bounds
from icdlab.tracking.runs import Runs
from icdlab.tracking.tracker import Tracker


def log_audit(
    tracker: Tracker,
    name: str,
    dataset: Dataset,
    params: Mapping[str, Any],
    models: Mapping[str, Mapping[str, Interval]],
    report: Path,
) -> None:
    """One run for each model, with the whole report."""
    with tracker.open(create=True) as client:
        runs, content = Runs(client, tracker), hash_folder(report)
        for place, (model, metrics) in enumerate(models.items()):
            description = RunDescription(
                key=f"{content}-{place}",
                kind="evaluation",
                name=f"{model} on {name}",
                params={"model": model, **params},
                dataset=dataset,
                provenance=None,
            )
            run = runs.open(description)
            if run.info.status != "FINISHED":
                runs.log(run, with_bounds("", metrics))
                client.log_artifacts(run.info.run_id, str(report), "report")
                runs.close(run)
