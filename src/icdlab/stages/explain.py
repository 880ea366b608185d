"""Interpretability measures of each variant's best model."""

from functools import partial

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import best_trials, read_trials
from icdlab.explain.results import EXPLANATION_RECORD
from icdlab.explain.settings import ExplainSettings
from icdlab.explain.study import explain_sweep
from icdlab.files.atomic import atomic_folder
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.own_models import is_trusted


def run(workspace: Workspace) -> None:
    corpus, concepts = Corpus(workspace / at.COHORT), Concepts.load(workspace / at.CONCEPTS)
    metric = workspace.section("evaluation", EvaluationSettings).metric
    trials = best_trials(read_trials(workspace / at.TRIALS), metric)
    settings = workspace.section("explain", ExplainSettings)
    explanation = explain_sweep(corpus, concepts, trials, settings, partial(is_trusted, workspace), say)
    with atomic_folder(workspace / at.EXPLANATION) as out:
        explanation.write(out / EXPLANATION_RECORD)
