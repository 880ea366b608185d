"""Every (variant, seed) as one trial."""

from icdlab.cluster.resources import ResourceSettings
from icdlab.cluster.sweep import Jobs, Sweep
from icdlab.data.corpus import Corpus
from icdlab.files.atomic import atomic_folder
from icdlab.stages.features import feature_inputs
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.own_models import trust
from icdlab.workspace.params import parse_params


def run(workspace: Workspace) -> None:
    params, corpus = parse_params(workspace.params), Corpus(workspace / at.COHORT)
    variants, resources = params.variants(workspace), workspace.section("resources", ResourceSettings)
    if resources.address:
        params.sharing.require("cluster", corpus.record.sensitivity)
    for code in filter(None, (variant.own_code for variant in variants)):
        trust(workspace, code)
    jobs = Jobs(feature_inputs(workspace, corpus), workspace / at.CONCEPTS, workspace / at.FEATURES, workspace.store)
    with atomic_folder(workspace / at.TRIALS) as out, Sweep(variants, resources, say) as sweep:
        sweep.run(jobs, out, None if params.sweep.keep_weights == "all" else params.evaluation.metric)
