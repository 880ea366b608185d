"""`results/explanation/`: the measures of interpretability, and case studies as offsets without any text."""

from icdlab.evaluation.bootstrap import Interval
from icdlab.files.records import Record

EXPLANATION_RECORD = "explanation.json"


class Faithfulness(Record):
    pairs: int
    comprehensiveness: Interval
    sufficiency: Interval


class Plausibility(Record):
    notes: int
    overlap: Interval
    precision: Interval
    recall: Interval
    f1: Interval


class Masking(Record):
    sampled: int  # pairs of a note and a code
    usable: int  # those in which the note mentions one of the code's concepts
    target_drop: Interval
    control_drop: Interval
    difference: Interval
    larger: int  # pairs in which the target fell more
    sign_test_p: float


class Denial(Record):
    """The share of assigned codes that stay assigned."""

    pairs: int
    negated: Interval
    family: Interval


class Interpretability(Record):
    """Of a variant's best seed."""

    seed: int
    faithfulness: dict[str, Faithfulness]  # by method
    plausibility: dict[str, Plausibility]
    rounding: dict[str, Interval]  # the change of each metric
    evidence_rate: dict[str, float]  # by code
    denial: Denial | None = None
    notes_with_conflict: int = 0  # test notes in which it assigns two codes that an Excludes1 note forbids together
    # The rest is of models with concepts.
    top_concepts: dict[str, list[str]] = {}  # by code
    concepts: dict[str, Interval] = {}  # by measure
    masking: Masking | None = None


class CaseEvidence(Record):
    probability: float
    spans: dict[str, list[tuple[int, int]]]  # by method


class CaseStudy(Record):
    note: int  # its place in the test split
    row: int
    code: str
    models: dict[str, CaseEvidence] = {}


class Explanation(Record):
    models: dict[str, Interpretability]
    cases: list[CaseStudy]
