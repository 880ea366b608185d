"""The results that are checked out."""

from pathlib import Path

from icdlab.data.cohort_record import COHORT_RECORD, CohortRecord
from icdlab.data.corpus import Corpus
from icdlab.evaluation.results import Evaluation
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.trials import SWEEP_NAME, TRIAL_RECORD, Trial, best_trials, read_trials
from icdlab.explain.results import EXPLANATION_RECORD, Explanation
from icdlab.models.manifest import read_manifest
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


def recorded_scope(model: Path) -> Scope | None:
    """A saved model's own. A trial of format 1 has none, so it takes that of its cohort, if that is still there."""
    manifest = read_manifest(model)
    workspace = Workspace.find(model) if (model.parent / TRIAL_RECORD).is_file() else None
    if manifest.scope or workspace is None:
        return manifest.scope
    records = [
        *(workspace.store.root / "inputs").glob(f"*/{COHORT_RECORD}"),
        *(workspace / at.COHORT).glob(COHORT_RECORD),
    ]
    cohorts = [corpus.record for corpus in (Corpus(path.parent) for path in records) if corpus.is_task_of(manifest)]
    own = [cohort for cohort in cohorts if cohort.task == manifest.task] or cohorts
    return Scope.of(own[0]) if own else None
