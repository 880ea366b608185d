"""Interpretability measures of each variant's best model."""

from icdlab.concepts.annotation import Concepts
from icdlab.data.corpus import Corpus
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import best_trials, read_trials
from icdlab.explain.settings import ExplainSettings
from icdlab.explain.study import explain_sweep
from icdlab.files.atomic import atomic_folder, write_json
from icdlab.terminal import say
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    corpus, concepts = Corpus(workspace / at.COHORT), Concepts.load(workspace / at.CONCEPTS)
    metric = workspace.section("evaluation", EvaluationSettings).metric
    trials = best_trials(read_trials(workspace / at.TRIALS), metric)
    measures, cases = explain_sweep(corpus, concepts, trials, workspace.section("explain", ExplainSettings), say)
    with atomic_folder(workspace / at.EXPLANATION) as out:
        write_json(out / "measures.json", measures)
        write_json(out / "cases.json", cases)  # rows and offsets, without text
