"""The results that are checked out."""

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.trials import SWEEP_NAME, Trial, best_trials, read_trials
from icdlab.explain.results import EXPLANATION_RECORD, Explanation
from icdlab.tracking.publishing import SweepRecord
from icdlab.trials.selection import ModelRef, Selection
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.provenance import current_provenance
from icdlab.workspace.selection import trials_in


def read_sweep(workspace: Workspace) -> SweepRecord:
    return SweepRecord(
        name=(workspace / at.TRIALS / SWEEP_NAME).read_text(),
        cohort=CohortRecord.read(workspace / at.COHORT / COHORT_RECORD),
        trials=read_trials(workspace / at.TRIALS),
        promoted=trials_in(workspace, at.PROMOTED),
        evaluation=Evaluation.read(workspace / at.EVALUATION),
        explanation=Explanation.read(workspace / at.EXPLANATION / EXPLANATION_RECORD),
        provenance=current_provenance(workspace),
        params=workspace.params,
        report=workspace / at.REPORT,
    )


def select(trials: list[Trial], evaluation: Evaluation) -> Selection:
    variants = {}
    for trial in best_trials(trials, evaluation.metric):
        warning = evaluation.baseline_warning(trial.variant, evaluation.models[trial.variant].validation)
        variants[trial.variant] = ModelRef(key=trial.key, variant=trial.variant, seed=trial.seed, warning=warning)
    return Selection(metric=evaluation.metric, best=variants[evaluation.best_on_validation], variants=variants)
