"""`icdlab promote`."""

from pathlib import Path

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.comparisons import Runs, compare
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import measure, split_scorer
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import TRIAL_RECORD, TrialRecord
from icdlab.report.wording import metric_name, with_interval
from icdlab.terminal import say
from icdlab.tracking.registry import CHAMPION
from icdlab.trials.selection import ModelRef
from icdlab.workspace import layout as at
from icdlab.workspace.champion import find_champion
from icdlab.workspace.decisions import Decisions, Finding
from icdlab.workspace.layout import Workspace
from icdlab.workspace.references import model_folder, resolve, trial_folders


def promote(ref: str, reason: str | None, force: bool) -> None:
    workspace = Workspace.around(Path())
    model, champion = resolve(workspace, ref), resolve(workspace, CHAMPION)
    model_folder(workspace, model)  # it must be there to be used
    finding, words = None, "already the champion"
    if model.key != champion.key:
        finding = _against(workspace, model, champion)
        words = "no comparison is possible: the two were not validated on this workspace's current cohort"
        if finding:
            difference = with_interval(finding.difference, signed=True)
            words = f"{finding.verdict} on validation, {metric_name(finding.metric)} {difference}"
        if not force and (finding is None or finding.verdict == "worse"):
            raise IcdlabError(f"{model} against the champion: {words}. --force promotes it anyway")
    Decisions(workspace / at.DECISIONS).promote(
        model, f"{reason} ({words})" if reason else words, champion.key, finding
    )
    find_champion(workspace)
    say(f"The champion is {model}: {words}. No sweep will displace it.")
    if model.warning:
        say(model.warning, "bold red")
    say(f"To share that, run `dvc repro` and `dvc push`, and commit {at.DECISIONS} and {at.LOCK}.")


def roll_back() -> None:
    workspace = Workspace.around(Path())
    find_champion(workspace)  # a choice made in MLflow is the latest promotion
    Decisions(workspace / at.DECISIONS).roll_back()
    champion = find_champion(workspace)
    say(f"The champion is {champion.model} again: {champion.because}." if champion else "There is no champion now.")


def _against(workspace: Workspace, model: ModelRef, champion: ModelRef) -> Finding | None:
    """On the validation notes. None unless both were trained on this very split, and so on none of those patients."""
    corpus, settings = Corpus(workspace / at.COHORT), workspace.section("evaluation", EvaluationSettings)
    patients, runs = corpus.patients[corpus.rows("val")], {}
    weights = patient_weights(patients, settings.replicates, settings.seed)
    for candidate in (model, champion):
        folders = trial_folders(workspace, candidate)
        if not folders or not corpus.is_task_of(record := TrialRecord.read(folders[0] / TRIAL_RECORD)):
            return None
        scorer = split_scorer(corpus, "val", Scores.load(folders[0], "val"))
        values = measure(scorer, weights, record.threshold, [settings.metric])[settings.metric]
        runs[candidate.key] = Runs(values[None], seeded=False)  # these very weights are in question
    [found] = compare(runs, model.key, settings.metric, len(set(patients)))
    return Finding(metric=found.metric, difference=found.difference, p=found.p, verdict=found.verdict)
