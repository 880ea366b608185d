"""`icdlab evaluate` in MLflow. Its runs have an experiment of their own, apart from the sweeps'."""

from pathlib import Path

from icdlab.evaluation.deployment import OperatingPoint
from icdlab.evaluation.model_evaluation import ModelEvaluation
from icdlab.files.hashing import hash_folder
from icdlab.report.deployment import broken_promises, promises_in_brief
from icdlab.tracking.descriptions import Dataset, RunDescription, with_bounds
from icdlab.tracking.runs import Run, Runs, artifact_link
from icdlab.tracking.tracker import Tracker


def log_evaluation(
    tracker: Tracker, result: ModelEvaluation, dataset: Dataset, precision: float | None, report: Path
) -> None:
    """One run for each model, with the whole report. `precision` is the operating point that was asked for."""
    with tracker.open(create=True) as client:
        runs, content = Runs(client, tracker), hash_folder(report)
        for place, (name, model) in enumerate(result.models.items()):
            description = RunDescription(
                key=f"{content}-{place}",
                kind="evaluation",
                name=f"{name} on {result.name}" + (f" at precision {precision:g}" if precision else ""),
                params={"model": name, "notes": result.notes, "threshold": model.threshold}
                | ({"precision": precision} if precision else {}),
                dataset=dataset,
                provenance=None,
            )
            run = runs.open(description)
            if run.info.status != "FINISHED":
                runs.log(run, with_bounds("", model.metrics))
                for point in model.use.operating_points:
                    _log_point(runs, run, point)
                runs.log_pages(run, report, "report")
                own = {name: model.use}
                said = [*broken_promises(own), *promises_in_brief(own, result.is_validation), *result.notices]
                said += [pair.sentence for pair in result.comparisons if name in (pair.reference, pair.other)]
                runs.set_description(run, {"Report": artifact_link(run, "report/index.html")}, said)
                runs.close(run)


def _log_point(runs: Runs, run: Run, point: OperatingPoint) -> None:
    if point.codes:
        figures = {"precision": point.codes.precision, "gold_codes_found": point.codes.share}
        runs.log(run, with_bounds(f"operating_point/{point.precision:g}/", figures))
        if point.asked:
            runs.tag(run, {"operating_point": point.codes.outcome(point.precision)})
