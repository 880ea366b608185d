"""Which codes count. This is the only rule for it, and a trained model carries its own."""

from collections.abc import Iterable, Sequence
from typing import Self

from icdlab.data.cohort_record import CohortRecord
from icdlab.data.corpus import indicator
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.sparse import SparseScorer, SparseScores
from icdlab.files.records import Record

CodeLists = Sequence[Sequence[str]]  # a list for each note


class Scope(Record):
    labels: list[str]  # macro averages, AUCs and calibration are of these alone
    all_codes: bool = False  # whether every other gold or listed code counts in the micro rates and the rankings
    # How a table's codes become gold codes:
    excluded: list[str] = []
    procedures: bool = False

    @classmethod
    def of(cls, cohort: CohortRecord) -> Self:
        return cls(
            labels=cohort.labels,
            all_codes=cohort.score_all_codes,
            excluded=cohort.excluded,
            procedures=cohort.procedures,
        )

    @classmethod
    def shared(cls, scopes: Sequence[Scope]) -> Self:
        """For comparing models: a code counts if it does for any of them, unless one excludes it and none has it."""
        labels = dict.fromkeys(code for scope in scopes for code in scope.labels)
        return cls(
            labels=list(labels),
            all_codes=any(scope.all_codes for scope in scopes),
            excluded=sorted({code for scope in scopes for code in scope.excluded} - labels.keys()),
            procedures=any(scope.procedures for scope in scopes),
        )

    def columns(self, gold: CodeLists, listed: Iterable[str]) -> list[str]:
        """The labels, and then any other codes that count."""
        if not self.all_codes:
            return self.labels
        return self.labels + sorted(set(listed).union(*gold).difference(self.labels))

    def scorer(self, gold: CodeLists, scores: Scores | SparseScores, assigned: CodeLists | None = None) -> Scorer:
        """Over `self.columns(gold, scores.codes)`."""
        columns = self.columns(gold, scores.codes)
        truth, given = indicator(gold, columns), None if assigned is None else indicator(assigned, columns)
        if isinstance(scores, Scores):
            return Scorer(truth.toarray(), scores.over(columns), len(self.labels), given)
        if (listed := scores.among(columns)).is_dense:
            return Scorer(truth.toarray(), listed.as_matrix(), len(self.labels), given)
        return SparseScorer(truth, listed, len(self.labels), given)
