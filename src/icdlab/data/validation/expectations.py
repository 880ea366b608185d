"""icdlab's expectations of a cohort, and the user's own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import yaml

from icdlab.data.corpus import Corpus
from icdlab.data.given_splits import SPLITS
from icdlab.data.validation.settings import ValidationSettings
from icdlab.errors import IcdlabError
from icdlab.files.text import read_text
from icdlab.settings import Settings, parse


class Expectation(Settings):
    """One of Great Expectations' own, on one of the tables."""

    name: str = ""
    table: Literal["notes", "labels", "cohort"]
    type: str
    kwargs: dict[str, Any] = {}
    cause: str = ""  # what a failure probably means
    blocking: bool = True  # False only reports it


def read_expectations(path: Path) -> list[Expectation]:
    """A user's file of them, if there is one."""
    try:
        listed = (yaml.safe_load(read_text(path)) or []) if path.exists() else []
    except yaml.MarkedYAMLError as error:
        raise IcdlabError(
            f"{path.name}, line {error.problem_mark.line + 1 if error.problem_mark else '?'}: {error.problem}"
        ) from None
    expectations: list[Expectation] = parse(list[Expectation], listed, path.name)
    return [own.model_copy(update={"name": own.name or _words(own)}) for own in expectations]


def built_in(corpus: Corpus, settings: ValidationSettings) -> list[Expectation]:
    parts = (_of_splits, _of_labels, _of_notes, _of_published_sizes)
    return [expectation for part in parts for expectation in part(corpus, settings)]


def _between(
    name: str, measure: str, column: str, low: float | None, high: float | None, cause: str, blocking: bool = True
) -> Expectation:
    """Of a column's `sum`, `mean`, `min` or `max`. The column is written as TABLE.COLUMN."""
    table, column = column.split(".")
    bounds = {"column": column, "min_value": low, "max_value": high}
    fields = {"name": name, "table": table, "type": f"expect_column_{measure}_to_be_between", "kwargs": bounds}
    return Expectation.model_validate(fields | {"cause": cause, "blocking": blocking})


def _is_ours(corpus: Corpus) -> bool:
    """A split that was given or published is what it is."""
    return corpus.record.split_shares is not None and not corpus.record.by_admission


def _of_splits(corpus: Corpus, settings: ValidationSettings) -> Iterator[Expectation]:
    for split in SPLITS:
        cause = "Too few notes; see the funnel."
        yield _between(f"notes in {split}", "sum", f"notes.in_{split}", settings.min_split_size, None, cause)
    for split, share in (corpus.record.split_shares or {}).items():
        slack = settings.split_tolerance + 3 * (share / min(len(set(corpus.patients)), len(set(corpus.twins)))) ** 0.5
        cause = "A few patients hold many of the notes; is the patient id right?"
        yield _between(f"share of notes in {split}", "mean", f"notes.in_{split}", share - slack, share + slack, cause)
    if not corpus.record.has_patients:
        return
    name, cause = (
        "patients in more than one split",
        "The split is by note rather than by patient, which flatters every score.",
    )
    most, blocking = settings.max_shared_patients, not corpus.record.by_admission
    yield _between(name, "sum", "notes.first_of_shared_patient", None, most, cause, blocking)


def _of_labels(corpus: Corpus, settings: ValidationSettings) -> Iterator[Expectation]:
    cause = "A label that never occurs in train cannot be learned; check cohort.labels."
    yield _between("training notes per label", "min", "labels.train_notes", settings.min_train_positives, None, cause)
    cause = "A code on nearly every note is probably a placeholder; add it to cohort.labels.exclude."
    yield _between("prevalence per label", "max", "labels.prevalence", None, settings.max_prevalence, cause)
    for split in ("val", "test"):
        name, cause = (
            f"prevalence drift to {split}, beyond chance",
            "The splits come from different populations, periods or coding rules.",
        )
        yield _between(name, "max", f"labels.drift_to_{split}", None, settings.max_drift, cause, _is_ours(corpus))


def _of_notes(corpus: Corpus, settings: ValidationSettings) -> Iterator[Expectation]:
    for split in ("val", "test"):
        name = f"share of {split} notes also in another split"
        cause = "The same text is stored under several ids, so models are tested on what they trained on."
        most = settings.max_duplicate_share
        yield _between(name, "mean", f"notes.copied_into_{split}", None, most, cause, _is_ours(corpus))
        name = f"share of {split} notes with a near-duplicate in {'train' if split == 'val' else 'train or val'}"
        cause = "Such notes flatter the scores. The report also gives the test scores without them."
        yield _between(name, "mean", f"notes.twin_before_{split}", None, most, cause, blocking=False)
    cause = "The text column is wrong, or the export lost it."
    yield _between("share of empty notes", "mean", "notes.is_empty", None, settings.max_empty_share, cause)
    name, cause = (
        "share of notes that join to a code",
        "Notes and codes come from different releases, or their ids are written differently.",
    )
    yield _between(name, "min", "cohort.join_coverage", settings.min_join_coverage, None, cause)
    cause = "The vocabulary does not fit these notes; check concepts.vocabulary and source.language."
    yield _between(
        "share of notes with a concept", "mean", "notes.has_concept", settings.min_concept_coverage, None, cause
    )


def _of_published_sizes(corpus: Corpus, settings: ValidationSettings) -> Iterator[Expectation]:
    for part, count in settings.published.items():
        name, cause = f"published size of {part}", "Another release or row order than the paper's."
        if part == "labels":
            yield _between(name, "unique_value_count", "labels.code", count, count, cause, blocking=False)
        else:
            yield _between(name, "sum", f"notes.in_{part}", count, count, cause, blocking=False)


def _words(expectation: Expectation) -> str:
    column = expectation.kwargs.get("column")
    return f"{expectation.table}{f'.{column}' if column else ''}: {expectation.type.replace('_', ' ')}"
