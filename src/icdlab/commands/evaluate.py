"""`icdlab evaluate`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from icdlab.coder import Coder
from icdlab.commands.evaluation_inputs import Study, TestedModel
from icdlab.commands.output import counted
from icdlab.errors import IcdlabError
from icdlab.evaluation import measuring
from icdlab.evaluation.errors import ErrorAnalysis, decisions
from icdlab.evaluation.labelled import Labelled, name_of
from icdlab.evaluation.measuring import Gold, Predictions, System
from icdlab.evaluation.metrics import METRICS
from icdlab.evaluation.model_evaluation import RECORD, SHOWN_METRICS, ModelEvaluation, ModelResult
from icdlab.evaluation.scope import Scope
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import TUNED
from icdlab.evaluation.shift import Shift, measure_shift, seen_before
from icdlab.evaluation.sparse import SparseScores, gather
from icdlab.evaluation.verdicts import unchecked_overlap
from icdlab.files.atomic import atomic_folder, scratch_path
from icdlab.report.deployment import broken_promises, hidden_groups, promises_in_brief
from icdlab.report.error_page import ExplainedErrors, write_error_page, write_predictions
from icdlab.report.evaluation_page import summary_tables, write_evaluation_report
from icdlab.report.links import ERROR_PAGE, EVALUATIONS, INDEX, relative_links
from icdlab.report.wording import difference, metric_name
from icdlab.terminal import say, show_table
from icdlab.workspace.creation import parse_assignments
from icdlab.workspace.references import find_model

NOTES_AT_ONCE = 256
REPORT, PREDICTIONS = "report", "predictions.csv"


@dataclass(frozen=True)
class Request:
    labelled: Sequence[Path]
    refs: Sequence[str]
    split: str
    by: Sequence[str]
    precision: float | None
    threshold: float | None
    out: Path | None
    explained: int
    assignments: Sequence[str]
    trust_code: bool
    as_json: bool = False


def evaluate(request: Request) -> None:
    evaluate_models(Study.here(), _open_models(request), request)


def evaluate_models(study: Study, models: list[TestedModel], request: Request) -> None:
    name = name_of(request.labelled) if request.labelled else request.split
    out = (request.out or study.root / EVALUATIONS / name).resolve()
    if out.exists() and not (out / REPORT / RECORD).exists() and _holds_other_files(out):
        raise IcdlabError(f"{out} already exists and holds no evaluation; choose another --out")
    with scratch_path(out) as scratch:
        if request.labelled:
            settings = parse_assignments(request.assignments)
            notes = study.external_notes(request.labelled, models, request.by, settings, scratch)
        else:
            notes = study.own_notes(request.split, request.by, models)
        result, errors = _evaluate(study, notes, models, request)
        out.mkdir(exist_ok=True)  # what a user has put beside an earlier evaluation stays
        pages = study.pages(models)
        with atomic_folder(out / REPORT) as report:
            links = relative_links({"Errors, with their notes": out / ERROR_PAGE} | pages, out / REPORT)
            write_evaluation_report(result, errors, links, report)
        write_error_page(errors, relative_links({"Figures": out / REPORT / INDEX} | pages, out), out / ERROR_PAGE)
        write_predictions(errors, out / PREDICTIONS)
    _print_json(result) if request.as_json else _show(result, out)
    study.log(result, notes, out / REPORT, request.precision)


def _holds_other_files(out: Path) -> bool:
    """A study's report leaves a page there that says how to fill it."""
    return out.is_file() or any(path.name != ERROR_PAGE for path in out.iterdir())


def _open_models(request: Request) -> list[TestedModel]:
    models: dict[str, TestedModel] = {}
    for ref in request.refs:
        found = find_model(ref, Path())
        coder = Coder.open(found, request.trust_code).at(request.precision, request.threshold)
        models.setdefault(coder.name, TestedModel(found, coder))
    if len({own.coder.manifest.system for own in models.values()}) > 1:
        raise IcdlabError("these models give codes of different systems; evaluate them one at a time")
    return list(models.values())


def _evaluate(
    study: Study, notes: Labelled, models: list[TestedModel], request: Request
) -> tuple[ModelEvaluation, list[ExplainedErrors]]:
    settings, trained_on = study.evaluation, study.corpus_of(models) if notes.is_external else None
    seen = seen_before(trained_on, notes) if trained_on else np.zeros(len(notes.rows), bool)
    shift = measure_shift(trained_on, notes, seen) if trained_on else None
    scores = [study.saved_scores(own, notes) or _predict(own.coder, notes) for own in models]
    errors = [_errors(own.coder, notes, found, request.explained) for own, found in zip(models, scores, strict=True)]
    scope = Scope.shared([own.scope for own in models])
    if not scope.labels:  # as `icdlab score` would have it, given the codes that were assigned
        scope = scope.replace(labels=sorted({row.code for own in errors for row in own.analysis.by_code}))
    scored = scope.columns(notes.codes, (code for own in scores for code in own.codes))
    if set(scored).isdisjoint(set().union(*notes.codes)):
        raise IcdlabError("none of the gold codes is one that the model gives; are they of the same system and level?")
    metric = settings.metric.removesuffix(TUNED)
    metrics = list(dict.fromkeys([metric, *(METRICS if request.as_json else SHOWN_METRICS)]))
    measurement = measuring.evaluate(
        Gold(notes.codes, notes.patients, notes.groups),
        {
            own.coder.name: _system(own.coder, found, metrics, request.precision)
            for own, found in zip(models, scores, strict=True)
        },
        scope,
        compared=[metric],
        replicates=settings.replicates,
        seed=settings.seed,
    )
    results = {own.name: ModelResult.of(own.name, measurement, own.analysis, scope, seen) for own in errors}
    hidden = hidden_groups({name: own.use for name, own in results.items()})
    notices = [*notes.notices, *_scope_notices(notes, models, scope), *_notices(study, notes, models, shift), hidden]
    result = ModelEvaluation(
        name=notes.name,
        data=notes.sensitivity,
        notes=len(notes.rows),
        patients=measurement.patients if notes.has_patients else None,
        codes=len(scored),
        metric=metric,
        models=results,
        comparisons=measurement.against_others(errors[0].name, metric),
        shift=shift,
        notices=[notice for notice in dict.fromkeys(notices) if notice],
        is_validation=not notes.is_external and notes.split == "val",
    )
    return result, errors


def _predict(coder: Coder, notes: Labelled) -> Scores | SparseScores:
    def finite(scores: Scores) -> Scores:
        if not np.isfinite(scores.matrix).all():
            raise IcdlabError(f"{coder.name} gave probabilities that are not finite, so it cannot be scored")
        return scores

    batches = counted(batched(notes.texts(), NOTES_AT_ONCE), True, len)
    return gather(finite(coder.model.predict(batch)) for batch in batches)


def _system(coder: Coder, scores: Scores | SparseScores, metrics: list[str], precision: float | None) -> System:
    """It is this very model that is tested, so other seeds play no part."""
    own = coder.manifest
    predictions = Predictions(scores, coder.threshold, own.threshold, reliance=own.reliance, precision=precision)
    caveats = [unchecked_overlap(coder.name, own.unchecked_overlap)] if own.unchecked_overlap else []
    return System([predictions], metrics, seeded=False, caveats=caveats)


def _errors(coder: Coder, notes: Labelled, scores: Scores | SparseScores, explained: int) -> ExplainedErrors:
    labels = set(coder.model.labels)
    can_give = labels if labels and labels == set(scores.codes) else None
    decided = decisions(notes.codes, scores, coder.threshold)
    analysis = ErrorAnalysis(decided, coder.threshold, coder.system.category, can_give)
    return ExplainedErrors(coder.name, notes, analysis, coder.title, coder.evidence, explained)


def _scope_notices(notes: Labelled, models: list[TestedModel], scope: Scope) -> Iterator[str]:
    labels, gold = set(scope.labels), [code for codes in notes.codes for code in codes]
    counted_gold = sum(code in labels for code in gold)
    if len({(frozenset(own.scope.labels), own.scope.all_codes, *own.scope.excluded) for own in models}) > 1:
        yield "These models count different codes, and are compared on all of them. Each may score otherwise alone."
    if scope.all_codes or counted_gold == len(gold):
        return
    yield (
        f"The figures are of the {len(labels):,} labels, which cover {counted_gold:,} of the {len(gold):,} gold codes "
        f"here ({counted_gold / len(gold):.1%})."
    )
    for own in models:
        if own.recorded_scope is None:
            yield (
                f"{own.coder.name} was saved by an earlier icdlab, and does not say whether its study set "
                "cohort.score_all_codes. If it did, export the model again."
            )


def _notices(study: Study, notes: Labelled, models: list[TestedModel], shift: Shift | None) -> list[str | None]:
    notices = [notice for own in models for notice in (own.coder.manifest.caveat, own.coder.warning)]
    if len(models) == 1 and (overlap := models[0].coder.manifest.unchecked_overlap):  # or else the verdicts say it
        notices.append(unchecked_overlap(models[0].coder.name, overlap).sentence)
    if not notes.is_external:
        chosen = "Thresholds and models were chosen on these notes, so their figures are a little too good."
        return [*notices, chosen if notes.split == "val" else None]
    unknown = [own.coder.name for own in models if own.is_trained and not study.corpus_of([own])]
    if unknown:
        notices.append(f"The training notes of {', '.join(unknown)} are not here to compare these with.")
    if shift and shift.seen_notes:
        whose = "" if shift.seen_patients is None else f", of {shift.seen_patients:,} patients,"
        notices.append(f"{shift.seen_notes:,} notes{whose} are not new: train or val has their patient or their text.")
    if shift and shift.seen_patients is None:
        notices.append("Patients are not known on both sides, so only the texts were compared with the study's.")
    return notices


def _print_json(result: ModelEvaluation) -> None:
    promises = [*broken_promises(result.deployments), *promises_in_brief(result.deployments, result.is_validation)]
    print(json.dumps(result.replace(notices=promises + result.notices).as_scoring(), indent=1))


def _show(result: ModelEvaluation, out: Path) -> None:
    say(f"{result.name}: {result.notes:,} notes and {result.codes:,} codes ({result.data} data)\n", "bold")
    for table in summary_tables(result):
        show_table(table.title, table.header, table.rows, table.text_columns)
    for pair in result.comparisons:
        say(f"{metric_name(pair.metric, threshold=False)} {difference(pair)}: {pair.sentence}")
    for notice in result.notices:
        say(notice, "yellow")
    for sentence in promises_in_brief(result.deployments, result.is_validation):
        say(sentence)
    for sentence in broken_promises(result.deployments):
        say(sentence, "bold red")
    say(f"\nReport:      {out / REPORT / INDEX}")
    say(f"Errors:      {out / ERROR_PAGE} (it quotes notes)\nPredictions: {out / PREDICTIONS}")
