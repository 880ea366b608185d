"""Interpretability measures of each variant's best model."""

from functools import partial

from icdlab.data.corpus import Corpus
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import best_trials, read_trials
from icdlab.explain.results import EXPLANATION_RECORD
from icdlab.explain.settings import ExplainSettings
from icdlab.explain.study import Explainer
from icdlab.files.atomic import atomic_folder
from icdlab.parallel import all_cores
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.own_models import is_trusted


def run(workspace: Workspace) -> None:
    metric = workspace.section("evaluation", EvaluationSettings).metric
    trials = best_trials(read_trials(workspace / at.TRIALS), metric)
    settings = workspace.section("explain", ExplainSettings)
    explainer = Explainer(
        Corpus(workspace / at.COHORT), workspace / at.CONCEPTS, settings, partial(is_trusted, workspace)
    )
    explanation = explainer.explain_sweep(trials, all_cores(), say)
    with atomic_folder(workspace / at.EXPLANATION) as out:
        explanation.write(out / EXPLANATION_RECORD)
