"""Scoring one model on an audit's notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icdlab.audit.notes import Labelled
from icdlab.audit.results import METRICS, ModelAudit
from icdlab.coder import Coder
from icdlab.data.corpus import indicator
from icdlab.evaluation.bootstrap import Interval, ratio_interval
from icdlab.evaluation.comparisons import Runs
from icdlab.evaluation.metrics import Scorer, rate_parts
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import runs_at
from icdlab.evaluation.use import measure_use


@dataclass(frozen=True)
class ScoredCodes:
    """All models of an audit are scored on the same codes."""

    codes: list[str]
    averaged: int  # the first so many make the macro averages

    @classmethod
    def of(cls, notes: Labelled, models: Sequence[tuple[Coder, Scores]], counts_all: bool) -> ScoredCodes:
        """The models' labels. Where all codes count, or a model has no labels, also every gold or offered code."""
        labels = list(dict.fromkeys(code for coder, _ in models for code in coder.model.labels))
        if not counts_all and all(coder.model.labels for coder, _ in models):
            return cls(labels, len(labels))
        gold = sorted(set().union(*notes.codes))
        first = labels or gold
        others = set(gold).union(*(scores.codes for _, scores in models)).difference(first)
        return cls(first + sorted(others), len(first))


@dataclass(frozen=True)
class Tested:
    coder: Coder
    notes: Labelled
    scored: ScoredCodes
    scores: Scores
    weights: np.ndarray

    @property
    def name(self) -> str:
        return self.coder.name

    @cached_property
    def scorer(self) -> Scorer:
        gold = indicator(self.notes.codes, self.scored.codes).toarray()
        return Scorer(gold, self.scores.over(self.scored.codes), self.scored.averaged)

    def runs(self, metric: str) -> dict[str, Runs]:
        """It is this very model that is tested, so other seeds play no part."""
        runs = runs_at(self.scorer, self.weights, self.coder.threshold, dict.fromkeys((metric, *METRICS)))
        return {name: Runs.of_seeds([own], seeded=False) for name, own in runs.items()}

    def audit(self, runs: dict[str, Runs], seen: np.ndarray) -> ModelAudit:
        coder, notes, weights = self.coder, self.notes, self.weights
        hits, assigned, gold = self.scorer.decisions(coder.threshold).by_note
        all_gold, offered = np.array(list(map(len, notes.codes))), set(self.scores.codes)
        unknown = [code for codes in notes.codes for code in codes if code not in offered]
        is_closed = bool(coder.model.labels) and offered == set(coder.model.labels)

        def micro_f1(wanted: np.ndarray, kept: np.ndarray | bool = True) -> Interval:
            return ratio_interval(weights, *rate_parts(*(count * kept for count in (hits, assigned, wanted)))["f1"])

        return ModelAudit(
            threshold=coder.threshold,
            metrics={name: own.interval for name, own in runs.items()},
            micro_f1_of_all_codes=micro_f1(all_gold),
            micro_f1_of_unseen=micro_f1(gold, ~seen) if seen.any() and not seen.all() else None,
            unknown_codes=len(set(unknown)) if is_closed else None,
            unknown_share=len(unknown) / max(1, int(all_gold.sum())) if is_closed else None,
            use=measure_use(
                self.scorer,
                weights,
                coder.threshold,
                coder.manifest.reliance,
                notes.patients,
                notes.groups,
                coder.manifest.threshold,
            ),
        )
