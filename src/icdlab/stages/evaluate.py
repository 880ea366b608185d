"""Metrics, intervals and verdicts, from saved predictions."""

from icdlab.data.corpus import Corpus
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.sweep import evaluate_sweep
from icdlab.evaluation.trials import read_trials
from icdlab.files.atomic import atomic, write_json
from icdlab.files.spreadsheets import write_csv
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace

CURVE_COLUMNS = ("epoch", "train_loss", "val_map", "val_macro_f1", "val_micro_f1")


def run(workspace: Workspace) -> None:
    corpus, trials = Corpus(workspace / at.COHORT), read_trials(workspace / at.TRIALS)
    evaluation = evaluate_sweep(corpus, trials, workspace.section("evaluation", EvaluationSettings))
    evaluation.write(workspace / at.EVALUATION, indent=None)
    # Experiments are chosen by these figures, so none is of the test split.
    validation = {name: round(model.validation, 4) for name, model in evaluation.models.items()}
    headline = {"val_best": max(validation.values()), "val": validation}
    write_json(workspace / at.METRICS, headline | {"val_metric": evaluation.metric, "data": evaluation.data})
    points = [
        (evaluation.data, trial.variant, trial.seed, *(point.get(name) for name in CURVE_COLUMNS))
        for trial in trials
        if not trial.error
        for point in trial.record.curve
    ]
    with atomic(workspace / at.CURVES) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        write_csv(file, ("data", "variant", "seed", *CURVE_COLUMNS), points)
