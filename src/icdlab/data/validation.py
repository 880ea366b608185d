"""Great Expectations checks on a cohort. They see counts and rates, never notes or identifiers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.sparse import csr_array
from scipy.stats import norm

from icdlab.data.corpus import Corpus
from icdlab.data.given_splits import SPLITS
from icdlab.files.records import Record
from icdlab.settings import Settings

FALSE_ALARMS = 1e-4  # the chance that a sound split fails the drift check on any label


class ValidationSettings(Settings):
    min_split_size: int = Field(10, ge=1)
    split_tolerance: float = 0.05
    min_train_positives: int = 1
    max_prevalence: float = 0.99
    max_drift: float = 0.1
    max_shared_patients: int = 0
    max_duplicate_share: float = 0.01
    max_empty_share: float = 0.01
    min_join_coverage: float = 0.9
    min_concept_coverage: float = 0.5
    published: dict[str, int] = {}  # of `train`, `val`, `test`, `labels`: compared, never enforced


@dataclass(frozen=True)
class Check:
    """Each of `observed`, a value per split or label, is expected between `low` and `high`."""

    name: str
    observed: dict[str, float]
    low: float | None
    high: float | None
    cause: str
    blocking: bool = True


class CheckResult(Record):
    expectation: str
    expected: str
    observed: str
    passed: bool
    blocking: bool
    cause: str


def validate(corpus: Corpus, concepts: csr_array, settings: ValidationSettings) -> list[CheckResult]:
    """One result per check."""
    checks = [
        *_split_checks(corpus, settings),
        *_label_checks(corpus, settings),
        *_note_checks(corpus, concepts, settings),
        *_published_checks(corpus, settings),
    ]
    return [_result(check, passed) for check, passed in zip(checks, _expect(checks), strict=True)]


def failure_message(results: list[CheckResult]) -> str:
    return "\n".join(
        f"- {result.expectation}: expected {result.expected}, observed {result.observed}. {result.cause}"
        for result in results
        if result.blocking and not result.passed
    )


def _split_checks(corpus: Corpus, settings: ValidationSettings) -> Iterator[Check]:
    sizes = {split: float(len(corpus.rows(split))) for split in SPLITS}
    yield Check("notes per split", sizes, settings.min_split_size, None, "Too few notes; see the funnel.")
    total = len(corpus.splits)
    for split, share in (corpus.record.split_shares or {}).items():
        slack = settings.split_tolerance + 3 * (share / len(set(corpus.patients))) ** 0.5
        cause = "A few patients hold many of the notes; is the patient id right?"
        yield Check(f"share of notes in {split}", {split: sizes[split] / total}, share - slack, share + slack, cause)
    splits_per_patient = pd.Series(corpus.splits).groupby(corpus.patients).nunique()
    yield Check(
        "patients in more than one split",
        {"patients": float((splits_per_patient > 1).sum())},
        None,
        settings.max_shared_patients,
        "The split is by note rather than by patient, which flatters every score.",
        blocking=not corpus.record.by_admission,
    )


def _label_checks(corpus: Corpus, settings: ValidationSettings) -> Iterator[Check]:
    def by_label(values: np.ndarray) -> dict[str, float]:
        return dict(zip(corpus.labels, values.astype(float).tolist(), strict=True))

    sizes = {split: max(1, len(corpus.rows(split))) for split in SPLITS}
    counts = {split: corpus.targets[corpus.rows(split)].sum(axis=0) for split in SPLITS}
    rate = counts["train"] / sizes["train"]
    cause = "A label that never occurs in train cannot be learned; check cohort.labels."
    yield Check("training notes per label", by_label(counts["train"]), settings.min_train_positives, None, cause)
    cause = "A code on nearly every note is probably a placeholder; add it to cohort.labels.exclude."
    yield Check("prevalence per label", by_label(rate), None, settings.max_prevalence, cause)
    for split in ("val", "test"):
        pooled = (counts["train"] + counts[split]) / (sizes["train"] + sizes[split])
        error = np.sqrt(pooled * (1 - pooled) * (1 / sizes["train"] + 1 / sizes[split]))
        chance = norm.isf(FALSE_ALARMS / (2 * len(rate))) * error
        drift = np.maximum(0, np.abs(counts[split] / sizes[split] - rate) - chance)
        cause = "The splits come from different populations, periods or coding rules."
        yield Check(f"prevalence drift to {split}, beyond chance", by_label(drift), None, settings.max_drift, cause)


def _note_checks(corpus: Corpus, concepts: csr_array, settings: ValidationSettings) -> Iterator[Check]:
    contents = np.array([hash(" ".join(text.lower().split())) for text in corpus.texts()])
    empty, splits = contents == hash(""), corpus.splits
    copied = {
        split: float(np.isin(contents[(splits == split) & ~empty], contents[splits != split]).sum())
        / max(1, len(corpus.rows(split)))
        for split in ("val", "test")
    }
    cause = "The same text is stored under several ids, so models are tested on what they trained on."
    yield Check("share of notes also in another split", copied, None, settings.max_duplicate_share, cause)
    cause = "The text column is wrong, or the export lost it."
    yield Check("share of empty notes", {"all": float(empty.mean())}, None, settings.max_empty_share, cause)
    cause = "Notes and codes come from different releases, or their ids are written differently."
    joined = {"all": corpus.record.join_coverage}
    yield Check("share of notes that join to a code", joined, settings.min_join_coverage, None, cause)
    cause = "The vocabulary does not fit these notes; check concepts.vocabulary and source.language."
    found = {"all": float((concepts.sum(axis=1) > 0).mean())}
    yield Check("share of notes with a concept", found, settings.min_concept_coverage, None, cause)


def _published_checks(corpus: Corpus, settings: ValidationSettings) -> Iterator[Check]:
    for name, count in settings.published.items():
        observed = len(corpus.labels if name == "labels" else corpus.rows(name))
        cause = "Another release or row order than the paper's."
        yield Check(f"published size of {name}", {name: observed}, count, count, cause, blocking=False)


def _expect(checks: list[Check]) -> list[bool]:
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("cohort").add_dataframe_asset("measures")
    table = pd.DataFrame({check.name: pd.Series(list(check.observed.values())) for check in checks})
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    suite = gx.ExpectationSuite("cohort")
    for check in checks:
        # Expectations on values skip nulls and pass on nothing, so each column must also hold some.
        suite.add_expectation(gx.expectations.ExpectColumnUniqueValueCountToBeBetween(column=check.name, min_value=1))
        suite.add_expectation(
            gx.expectations.ExpectColumnValuesToBeBetween(column=check.name, min_value=check.low, max_value=check.high)
        )
    results = batch.validate(suite, result_format="BOOLEAN_ONLY").results
    failed = {r.expectation_config.kwargs["column"] for r in results if not r.success and r.expectation_config}
    return [check.name not in failed for check in checks]


def _result(check: Check, passed: bool) -> CheckResult:
    def excess(name: str) -> float:
        value = check.observed[name]
        return max(
            -np.inf if check.low is None else check.low - value, -np.inf if check.high is None else value - check.high
        )

    worst = max(check.observed, key=excess)
    bounds = [
        f"{word} {bound:.6g}" for word, bound in (("at least", check.low), ("at most", check.high)) if bound is not None
    ]
    return CheckResult(
        expectation=check.name,
        expected=f"{check.low}" if check.low == check.high else " and ".join(bounds),
        observed=f"{check.observed[worst]:.6g}" + (f" ({worst})" if len(check.observed) > 1 else ""),
        passed=passed,
        blocking=check.blocking,
        cause=check.cause,
    )
