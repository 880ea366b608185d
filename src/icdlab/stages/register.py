"""Runs, model versions and the champion into MLflow. The store can be rebuilt by this stage alone."""

from icdlab.data.corpus import Corpus
from icdlab.evaluation.trials import read_trials
from icdlab.experiments.publishing import publish
from icdlab.experiments.runs import SweepRecord
from icdlab.experiments.tracking import Tracker, TrackingSettings
from icdlab.files.atomic import read_json, write_json
from icdlab.report.summary import show_summary
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    sweep = SweepRecord(
        facts=Corpus(workspace / at.COHORT).facts,
        trials=read_trials(workspace / at.TRIALS),
        evaluation=read_json(workspace / at.EVALUATION),
        explanation=read_json(workspace / at.EXPLANATION / "measures.json"),
        params=workspace.params,
        report=workspace / at.REPORT,
    )
    tracker = Tracker(workspace.home, workspace.section("tracking", TrackingSettings).name)
    registered = publish(sweep, tracker, workspace.home / at.DECISIONS)
    write_json(workspace / at.REGISTERED, registered)
    show_summary(sweep.facts, sweep.evaluation, registered, f"{at.REPORT}/index.html")
