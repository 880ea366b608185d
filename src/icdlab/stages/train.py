"""Every (variant, seed) as one trial."""

from icdlab.data.corpus import Corpus
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.experiments.plan import SweepSettings, Variant
from icdlab.experiments.resources import ResourceSettings
from icdlab.experiments.sweep import Inputs, Sweep
from icdlab.files.atomic import atomic_folder, read_json
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.sharing import SharingSettings


def run(workspace: Workspace) -> None:
    variants = [Variant(**variant) for variant in read_json(workspace / at.VARIANTS)]
    inputs = Inputs(workspace / at.COHORT, workspace / at.CONCEPTS, workspace / at.FEATURES)
    resources = workspace.section("resources", ResourceSettings)
    if resources.address:
        workspace.section("sharing", SharingSettings).require("cluster", Corpus(inputs.corpus).facts["sensitivity"])
    keep_all = workspace.section("sweep", SweepSettings).keep_weights == "all"
    with atomic_folder(workspace / at.TRIALS) as out, Sweep(variants, resources, say) as sweep:
        sweep.run(inputs, out, None if keep_all else workspace.section("evaluation", EvaluationSettings).metric)
