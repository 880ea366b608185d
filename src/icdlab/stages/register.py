"""Runs, model versions and the champion into MLflow. The store can be rebuilt by this stage alone."""

from icdlab.data.corpus import Corpus
from icdlab.evaluation.trials import read_trials
from icdlab.experiments.publishing import publish
from icdlab.experiments.runs import SweepRecord
from icdlab.files.atomic import read_json, write_json
from icdlab.report.summary import show_summary
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import tracker_of
from icdlab.workspace.sharing import SharingSettings, set_push


def run(workspace: Workspace) -> None:
    sweep = SweepRecord(
        facts=Corpus(workspace / at.COHORT).facts,
        trials=read_trials(workspace / at.TRIALS),
        evaluation=read_json(workspace / at.EVALUATION),
        explanation=read_json(workspace / at.EXPLANATION / "measures.json"),
        params=workspace.params,
        report=workspace / at.REPORT,
    )
    tracker, sharing = tracker_of(workspace), workspace.section("sharing", SharingSettings)
    if tracker.server:
        sharing.require("tracker", sweep.facts["sensitivity"])
    registered = publish(sweep, tracker, workspace.home / at.DECISIONS)
    write_json(workspace / at.REGISTERED, registered)
    # Only now that every output is of this data may a change to open data allow pushing.
    set_push(workspace / "dvc.yaml", sharing.allows("dvc_remote", sweep.facts["sensitivity"]))
    show_summary(sweep.facts, sweep.evaluation, registered, f"{at.REPORT}/index.html")
