"""Judging claims, as one family for Holm's correction.

A claim is supported if the interval of each of its conditions lies inside the range that the claim allows, and
contradicted if one lies wholly outside. For "as good as", that makes two one-sided tests.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from icdlab.evaluation.bootstrap import RISK, Interval
from icdlab.evaluation.claims import Claim, Condition
from icdlab.evaluation.comparisons import Runs, contrast, holm, least_p_of_patients, risk_after
from icdlab.evaluation.jackknife import Estimate
from icdlab.evaluation.measuring import Measurement, subset_name
from icdlab.evaluation.metrics import LOWER_IS_BETTER
from icdlab.evaluation.verdicts import Caveat, with_remarks
from icdlab.files.records import Number, Record

Outcome = Literal["supported", "contradicted", "undecided", "not tested"]


class JudgedCondition(Record):
    label: str
    difference: Interval  # at the claim's `level`
    outcome: Outcome  # by that interval
    published: Number = None


class JudgedClaim(Record):
    claim: Claim
    outcome: Outcome
    reason: str = ""  # why it was not tested
    conditions: list[JudgedCondition] = []  # the one that decides comes first
    level: Number = None
    p_holm: Number = None
    this_run_only: bool = False
    caveats: list[Caveat] = []

    @property
    def in_brief(self) -> str:
        if self.reason:
            return f"{self.outcome} ({self.reason})"
        return with_remarks(self.outcome, self.this_run_only, self.caveats)


class _Test(NamedTuple):
    """Of one condition. Each p-value is the risk at which the interval just touches an end of the range."""

    condition: Condition
    estimate: Estimate
    least_p: float

    @property
    def p_inside(self) -> float:
        return max(self.estimate.p_above(self.condition.low), self.estimate.p_below(self.condition.high), self.least_p)

    @property
    def p_outside(self) -> float:
        nearest = min(self.estimate.p_below(self.condition.low), self.estimate.p_above(self.condition.high))
        return max(nearest, self.least_p)

    def judged(self, risk: float) -> JudgedCondition:
        extent = 2.0 if self.condition.less_group else 1.0
        bounds = self.estimate.interval(risk)
        low, high = (bounds.low, bounds.high) if self.least_p < risk else (None, None)
        low, high = (-extent if low is None else max(low, -extent)), (extent if high is None else min(high, extent))
        return JudgedCondition(
            label=self.condition.label,
            difference=Interval(value=bounds.value, low=low, high=high),
            outcome="supported" if self.p_inside < risk else "contradicted" if self.p_outside < risk else "undecided",
            published=self.condition.published,
        )


def judge_claims(claims: Sequence[Claim], measurement: Measurement, failed: Collection[str] = ()) -> list[JudgedClaim]:
    """`measurement` has their metrics as compared ones, and their groups as subsets. `failed` names models."""
    reasons = [_why_untestable(claim, measurement, failed) for claim in claims]
    family = {place: _tests(claim, measurement) for place, claim in enumerate(claims) if not reasons[place]}
    p_values = [min(_p_supported(tests), _p_contradicted(tests)) for tests in family.values()]
    corrected = dict(zip(family, holm(p_values), strict=True))
    risk = risk_after(list(corrected.values()))
    return [
        _judge(claim, family[place], corrected[place], risk, measurement)
        if place in family
        else JudgedClaim(claim=claim, outcome="not tested", reason=reasons[place])
        for place, claim in enumerate(claims)
    ]


def _p_supported(tests: Sequence[_Test]) -> float:
    """Every condition must pass, so they need no correction among themselves."""
    return max(test.p_inside for test in tests)


def _p_contradicted(tests: Sequence[_Test]) -> float:
    """Any one condition can contradict the claim, so they share the risk."""
    return min(1.0, len(tests) * min(test.p_outside for test in tests))


def _judge(claim: Claim, tests: list[_Test], p_holm: float, risk: float, measurement: Measurement) -> JudgedClaim:
    outcome: Outcome = "undecided"
    if p_holm < RISK:
        outcome = "supported" if _p_supported(tests) < _p_contradicted(tests) else "contradicted"
    if outcome != "supported":
        risk /= len(tests)
    tests = sorted(tests, key=lambda test: (test.p_outside, -test.p_inside))
    conditions = [test.judged(risk) for test in tests]
    caveats = [caveat for name in claim.models for caveat in measurement.systems[name].caveats]
    doubts = [
        caveat
        for test, judged in zip(tests, conditions, strict=True)
        if judged.outcome == outcome != "undecided"
        for caveat in _doubts(claim, test, outcome, measurement)
    ]
    return JudgedClaim(
        claim=claim,
        outcome=outcome,
        conditions=conditions,
        level=1 - risk,
        p_holm=p_holm,
        this_run_only=any(measurement.runs(name, claim.metric).unknown_spread for name in claim.models),
        caveats=list(dict.fromkeys([*doubts, *caveats])),
    )


def _doubts(claim: Claim, test: _Test, outcome: Outcome, measurement: Measurement) -> list[Caveat]:
    """As for any verdict. Two models that have learned nothing are also as good as each other."""
    model, (rival, *further) = test.condition.model, test.condition.rivals
    if test.condition.less_group or further or (claim.margin and outcome == "supported"):
        return list(filter(None, [measurement.unlearned(model, claim.metric)]))
    is_ahead = (test.estimate.value > 0) != (claim.metric in LOWER_IS_BETTER)
    return measurement.doubts(*((model, rival) if is_ahead else (rival, model)), claim.metric, claim.group)


def _tests(claim: Claim, measurement: Measurement) -> list[_Test]:
    def runs(model: str, less_group: str | None) -> Runs:
        own = measurement.runs(model, subset_name(claim.metric, claim.group))
        return own.minus(measurement.runs(model, subset_name(claim.metric, less_group))) if less_group else own

    def estimate(own: Condition) -> Estimate:
        rivals = [(weight, runs(rival, own.less_group)) for rival, weight in own.rivals.items()]
        return contrast(runs(own.model, own.less_group), rivals)

    least_p = least_p_of_patients(measurement.patients)
    return [_Test(own, estimate(own), least_p) for own in claim.conditions(_measurable(claim, measurement))]


def _measurable(claim: Claim, measurement: Measurement) -> list[str]:
    return [group for group in claim.groups if measurement.has_figure(claim.model, subset_name(claim.metric, group))]


def _why_untestable(claim: Claim, measurement: Measurement, failed: Collection[str]) -> str:
    if missing := [name for name in claim.models if name not in measurement.systems]:
        causes = {
            "every trial failed": [name for name in missing if name in failed],
            "not in the sweep": [name for name in missing if name not in failed],
        }
        return "; ".join(f"{cause}: {', '.join(names)}" for cause, names in causes.items() if names)
    name = subset_name(claim.metric, claim.group)
    if claim.group and name not in measurement.subsets:
        return f"no code is in group {claim.group}"
    if not measurement.has_figure(claim.model, name):
        return f"the test notes give no figure for {name}"
    if claim.gains_most_over and len(_measurable(claim, measurement)) < 2:
        return f"no group but {claim.group} has a code with a test note"
    return ""
