"""Every (variant, seed) as one trial."""

from functools import partial
from typing import Any

from icdlab.cluster.resources import ResourceSettings
from icdlab.cluster.sweep import Jobs, Sweep
from icdlab.data.corpus import Corpus
from icdlab.files.atomic import atomic_folder
from icdlab.stages.features import feature_inputs
from icdlab.terminal import say
from icdlab.tracking.delivery import delivering
from icdlab.tracking.descriptions import Dataset
from icdlab.tracking.journal import Journal
from icdlab.tracking.runs import Runs, sweep_tag
from icdlab.tracking.trial_runs import SweepLog
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.own_models import trust
from icdlab.workspace.params import parse_params
from icdlab.workspace.provenance import current_provenance
from icdlab.workspace.sharing import require_tracker
from icdlab.workspace.views import point_views


def run(workspace: Workspace) -> None:
    params, corpus = parse_params(workspace.params), Corpus(workspace / at.COHORT)
    variants, resources = params.variants(workspace), workspace.section("resources", ResourceSettings)
    if resources.address:
        params.sharing.require("cluster", corpus.record.sensitivity)
    for code in filter(None, (variant.own_code for variant in variants)):
        trust(workspace, code)
    require_tracker(workspace, corpus.record.sensitivity)
    inputs, tracker = feature_inputs(workspace, corpus), workspace.tracker
    jobs = Jobs(
        inputs, workspace / at.CONCEPTS, workspace / at.FEATURES, workspace.store, current_provenance(workspace)
    )
    log = SweepLog(Journal(tracker.journal), jobs.sweep_name(variants), Dataset.of(corpus.record))
    planned = [jobs.of(variant, seed).key for variant in variants if not variant.search for seed in variant.seeds]
    with (
        atomic_folder(workspace / at.TRIALS) as out,
        delivering(tracker, first=partial(_announce, workspace, log.name, planned)),
        Sweep(variants, resources, say, log) as sweep,
    ):
        sweep.run(jobs, out, None if params.sweep.keep_weights == "all" else params.evaluation.metric)


def _announce(workspace: Workspace, sweep: str, keys: list[str], client: Any) -> None:
    """MLflow's views show this sweep from its start, with the trials that it takes over from earlier ones."""
    runs = Runs(client, workspace.tracker)
    for run in filter(None, map(runs.find, keys)):
        runs.tag(run, {sweep_tag(sweep): "trial"})
    if not workspace.is_temporary:
        point_views(workspace, client, sweep)
