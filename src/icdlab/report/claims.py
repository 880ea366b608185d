"""The tables of claims."""

from collections.abc import Sequence

from icdlab.evaluation.claims import Claim
from icdlab.evaluation.judging import JudgedClaim, JudgedCondition
from icdlab.report.table import Table
from icdlab.report.wording import MISSING, figure, metric_name, with_interval

HEADER = ["Claim", "Verdict", "Metric", "Comparison", "Difference", "Level", "Paper"]


def claims_table(claims: Sequence[JudgedClaim]) -> Table:
    rows = [_row(own, own.in_brief, next(iter(own.conditions), None)) for own in claims]
    note = (
        "A claim is supported if every interval of its comparisons lies where it says, and contradicted if one lies "
        "wholly elsewhere. The comparison shown is the one least in its favour. For “as good as”, the interval must "
        "lie within the margin on both sides. The tested claims are one family for Holm's correction, which sets the "
        "intervals' level. The paper's figure is the same difference on the paper's own data."
    )
    return Table("claims", "Claims", note, HEADER, rows, 4)


def conditions_table(claims: Sequence[JudgedClaim]) -> Table:
    rows = [_row(own, condition.outcome, condition) for own in claims for condition in own.conditions]
    note = "Each verdict here is of one comparison, by its interval."
    return Table("claim-comparisons", "Every comparison behind the claims", note, HEADER, rows, 4)


def caveat_sentences(claims: Sequence[JudgedClaim]) -> list[str]:
    return list(dict.fromkeys(caveat.sentence for own in claims for caveat in own.caveats))


def _row(judged: JudgedClaim, verdict: str, condition: JudgedCondition | None) -> list[str]:
    row = [judged.claim.statement, verdict, _measure(judged.claim)]
    if condition is None or judged.level is None:
        return [*row, *[MISSING] * 4]
    numbers = with_interval(condition.difference, True), f"{100 * judged.level:.4g}%", figure(condition.published, True)
    return [*row, condition.label, *numbers]


def _measure(claim: Claim) -> str:
    group = f" on {claim.group}" if claim.group else ""
    return metric_name(claim.metric) + group + (f", within ±{claim.margin:g}" if claim.margin else "")
