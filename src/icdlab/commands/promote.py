"""`icdlab promote`."""

from pathlib import Path

from icdlab.data.corpus import Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.measuring import Gold, Predictions, System, evaluate
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import ALL_METRICS, TUNED
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.evaluation.trials import TRIAL_RECORD, TrialRecord
from icdlab.evaluation.verdicts import Verdict, unchecked_overlap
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
    finding, words, caveats = None, "already the champion", list[str]()
    if model.key != champion.key:
        words = "no comparison is possible: the two were not validated on this workspace's current cohort"
        if found := _against(workspace, model, champion):
            finding = Finding(metric=found.metric, difference=found.difference, p=found.p, verdict=found.verdict)
            caveats = [caveat.sentence for caveat in found.caveats]
            difference = with_interval(finding.difference, signed=True)
            words = f"{finding.verdict} on validation, {metric_name(finding.metric)} {difference}"
        if not force and (finding is None or finding.verdict == "worse"):
            said = " ".join([f"{model} against the champion: {words}.", *caveats])
            raise IcdlabError(f"{said} --force promotes it anyway")
    recorded = " ".join([words + "." * bool(caveats), *caveats])
    Decisions(workspace / at.DECISIONS).promote(
        model, f"{reason} ({recorded})" if reason else recorded, champion.key, finding
    )
    find_champion(workspace)
    say(f"The champion is {model}: {words}. No sweep will displace it.")
    for caveat in caveats:
        say(caveat, "yellow")
    if model.warning:
        say(model.warning, "bold red")
    say(f"To share that, run `dvc repro` and `dvc push`, and commit {at.DECISIONS} and {at.LOCK}.")


def roll_back() -> None:
    workspace = Workspace.around(Path())
    find_champion(workspace)  # a choice made in MLflow is the latest promotion
    Decisions(workspace / at.DECISIONS).roll_back()
    champion = find_champion(workspace)
    say(f"The champion is {champion.model} again: {champion.because}." if champion else "There is no champion now.")


def _against(workspace: Workspace, model: ModelRef, champion: ModelRef) -> Verdict | None:
    """On the validation notes. None unless both were trained on this very split, and so on none of those patients."""
    corpus, settings = Corpus(workspace / at.COHORT), workspace.section("evaluation", EvaluationSettings)
    metric, systems = settings.metric, {}
    related = [name for name in ALL_METRICS if name in (metric, metric + TUNED)]
    for candidate in (model, champion):
        folders = trial_folders(workspace, candidate)
        if not folders or not corpus.is_task_of(record := TrialRecord.read(folders[0] / TRIAL_RECORD)):
            return None
        predictions = Predictions(Scores.load(folders[0], "val"), tuned=record.threshold)
        caveats = [unchecked_overlap(candidate.name, record.overlap_caveat)] if record.overlap_caveat else []
        systems[candidate.name] = System([predictions], related, seeded=False, caveats=caveats)
    gold, scope = Gold.of(corpus, corpus.rows("val")), Scope.of(corpus.record)
    measurement = evaluate(gold, systems, scope, compared=[metric], replicates=settings.replicates, seed=settings.seed)
    return measurement.against_others(model.name, metric)[0]
