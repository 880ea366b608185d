"""`icdlab evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from icdlab.audit.error_page import write_error_page
from icdlab.audit.errors import Errors
from icdlab.audit.export import write_predictions
from icdlab.audit.measuring import ScoredCodes, Tested
from icdlab.audit.notes import Labelled, name_of
from icdlab.audit.page import ERROR_PAGE, summary_tables, write_audit_report
from icdlab.audit.results import AUDIT_RECORD, Audit
from icdlab.audit.shift import Shift, measure_shift, seen_before
from icdlab.audit.study import Candidate, Study
from icdlab.coder import Coder
from icdlab.commands.output import counted
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.comparisons import compare, enough_replicates
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import TUNED
from icdlab.files.atomic import atomic_folder, scratch_path
from icdlab.report.use import hidden_groups
from icdlab.report.wording import metric_name, with_interval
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


def evaluate(request: Request) -> None:
    evaluate_models(Study.here(), _open_models(request), request)


def evaluate_models(study: Study, models: list[Candidate], request: Request) -> None:
    name = name_of(request.labelled) if request.labelled else request.split
    out = (request.out or study.root / "evaluations" / name).resolve()
    if out.exists() and not (out / REPORT / AUDIT_RECORD).exists() and (out.is_file() or any(out.iterdir())):
        raise IcdlabError(f"{out} already exists and holds no evaluation; choose another --out")
    with scratch_path(out) as scratch:
        if request.labelled:
            settings = parse_assignments(request.assignments)
            notes = study.outside_notes(request.labelled, models, request.by, settings, scratch)
        else:
            notes = study.own_notes(request.split, request.by, models)
        audit, errors = _audit(study, notes, models, request.explained)
        out.mkdir(exist_ok=True)  # what a user has put beside an earlier evaluation stays
        with atomic_folder(out / REPORT) as report:
            write_audit_report(audit, errors, report)
        write_error_page(errors, out / ERROR_PAGE)
        write_predictions([own.tested for own in errors], out / PREDICTIONS)
    _show(audit, out)
    study.log(audit, notes, out / REPORT)


def _open_models(request: Request) -> list[Candidate]:
    models: dict[str, Candidate] = {}
    for ref in request.refs:
        found = find_model(ref, Path())
        coder = Coder.open(found, request.trust_code).at(request.precision, request.threshold)
        models.setdefault(coder.name, Candidate(found, coder))
    if len({own.coder.manifest.system for own in models.values()}) > 1:
        raise IcdlabError("these models give codes of different systems; evaluate them one at a time")
    return list(models.values())


def _audit(study: Study, notes: Labelled, models: list[Candidate], explained: int) -> tuple[Audit, list[Errors]]:
    settings, trained_on = study.evaluation, study.corpus_of(models) if notes.is_outside else None
    seen = seen_before(trained_on, notes) if trained_on else np.zeros(len(notes.rows), bool)
    shift = measure_shift(trained_on, notes, seen) if trained_on else None
    predicted = [(own.coder, study.saved_scores(own, notes) or _predict(own.coder, notes)) for own in models]
    scored, metric = ScoredCodes.of(notes, predicted, study.counts_all_codes), settings.metric.removesuffix(TUNED)
    if set(scored.codes).isdisjoint(set().union(*notes.codes)):
        raise IcdlabError("none of the gold codes is one that the model gives; are they of the same system and level?")
    weights = patient_weights(notes.patients, enough_replicates(settings.replicates, len(models) - 1), settings.seed)
    tested = [Tested(coder, notes, scored, scores, weights) for coder, scores in predicted]
    runs, errors = {own.name: own.runs(metric) for own in tested}, [Errors(own, explained) for own in tested]
    results = {
        own.name: own.audit(runs[own.name], seen).replace(error_kinds=dict(wrong.kinds))
        for own, wrong in zip(tested, errors, strict=True)
    }
    patients = len(set(notes.patients))
    hidden = hidden_groups({name: own.use for name, own in results.items()})
    audit = Audit(
        name=notes.name,
        data=notes.sensitivity,
        notes=len(notes.rows),
        patients=patients if notes.has_patients else None,
        codes=len(scored.codes),
        metric=metric,
        models=results,
        comparisons=compare({name: own[metric] for name, own in runs.items()}, tested[0].name, metric, patients),
        shift=shift,
        notices=[notice for notice in (*_notices(study, notes, models, shift), hidden) if notice],
    )
    return audit, errors


def _predict(coder: Coder, notes: Labelled) -> Scores:
    batches = counted(batched(notes.texts(), NOTES_AT_ONCE), True, len)
    scores = Scores.stack([coder.model.predict(batch) for batch in batches])
    if not np.isfinite(scores.matrix).all():
        raise IcdlabError(f"{coder.name} gave probabilities that are not finite, so it cannot be scored")
    return scores


def _notices(study: Study, notes: Labelled, models: list[Candidate], shift: Shift | None) -> list[str | None]:
    notices = [notice for own in models for notice in (own.coder.manifest.caveat, own.coder.warning)]
    if not notes.is_outside:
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


def _show(audit: Audit, out: Path) -> None:
    say(f"{audit.name}: {audit.notes:,} notes and {audit.codes:,} codes ({audit.data} data)\n", "bold")
    for table in summary_tables(audit):
        show_table(table.title, table.header, table.rows, table.text_columns)
    for pair in audit.comparisons:
        difference = with_interval(pair.difference, signed=True)
        say(f"{metric_name(pair.metric, threshold=False)} {difference}: {pair.sentence}")
    for notice in audit.notices:
        say(notice, "yellow")
    say(f"\nReport:      {out / REPORT / 'index.html'}")
    say(f"Errors:      {out / ERROR_PAGE} (it quotes notes)\nPredictions: {out / PREDICTIONS}")
