"""The tables of interpretability, and the case studies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from icdlab.evaluation.bootstrap import Interval
from icdlab.explain.results import CaseStudy
from icdlab.features.articles import Topic
from icdlab.report.findings import Findings
from icdlab.report.table import Table
from icdlab.report.wording import p_value, with_interval

CONCEPT_COLUMNS = {
    "cstpr": "CSTPR",
    "ccr": "CCR",
    "cim_head": "CIM at the head",
    "cim_encoder": "CIM at the encoder",
    "concept_f1": "Concept F1",
    "concept_auc": "Concept AUC",
}


@dataclass(frozen=True)
class MethodEvidence:
    """What one method of one model points at in a case."""

    model: str
    method: str
    probability: float
    quotes: list[str]


@dataclass(frozen=True)
class ShownCase:
    code: str
    title: str
    pieces: list[tuple[str, float]]  # the whole note, each piece with the share of methods that point at it
    views: list[MethodEvidence]


@dataclass(frozen=True)
class Quoted:
    """All that a report could show of the notes' own words."""

    cases: Sequence[ShownCase] = ()
    topics: Sequence[Topic] = ()
    mined_concepts: Table | None = None  # of restricted notes

    def __bool__(self) -> bool:
        return bool(self.cases or self.topics or self.mined_concepts)


def concept_measures(findings: Findings) -> dict[str, dict[str, Interval]]:
    return {name: found.concepts for name, found in findings.interpretability.items() if found.concepts}


def concept_tables(findings: Findings) -> Iterator[Table]:
    yield Table(
        "concept-metrics",
        "Concept metrics",
        "Each model's best seed, at 0.5. CSTPR is the concept-supported true positive rate, CCR the "
        "concept-conditioned recall, and CIM the concept influence magnitude. The first two are bounded by recall, "
        "and CIM grows with the scale of a model's states. Concept F1 and AUC are against rule-based labels, not "
        "people's. Ledger's concepts are built on those same rules, so its two are high by construction.",
        ["Model", *CONCEPT_COLUMNS.values()],
        [
            [name, *(with_interval(found.get(key)) for key in CONCEPT_COLUMNS)]
            for name, found in concept_measures(findings).items()
        ],
    )
    yield Table(
        "concept-masking",
        "Masking a code's concepts",
        "The fall in probability of the code whose TopC concepts are masked, against that of the note's other codes.",
        ["Model", "Pairs", "Target", "Control", "Difference", "Target falls more", "Sign test p"],
        [
            [name, f"{masking.usable} of {masking.sampled}"]
            + [with_interval(drop) for drop in (masking.target_drop, masking.control_drop, masking.difference)]
            + [f"{masking.larger / masking.usable:.0%}", p_value(masking.sign_test_p)]
            for name, found in findings.interpretability.items()
            if (masking := found.masking)
        ],
    )


def rounding(findings: Findings) -> Table:
    rows = [
        [name, *(with_interval(change, signed=True) for change in found.rounding.values())]
        for name, found in findings.interpretability.items()
        if found.rounding
    ]
    note = "The change on test when every concept score is rounded to 0 or 1, at the same threshold."
    return Table("rounding", "Rounding concept scores", note, ["Model", "Micro-F1 (tuned)", "MAP"], rows)


def top_concepts(findings: Findings, withheld: bool = False) -> Table:
    """Those that the report may show, or the others. A model's own concepts are phrases that it mined from notes."""
    distinct: dict[str, dict[str, list[str]]] = {}
    vocabulary, restricted = set(findings.concepts.names), findings.corpus.record.sensitivity == "restricted"
    for name, found in findings.interpretability.items():
        is_mined = not all(vocabulary.issuperset(concepts) for concepts in found.top_concepts.values())
        if found.top_concepts and found.top_concepts not in distinct.values() and (restricted and is_mined) == withheld:
            distinct[name] = found.top_concepts
    rows = [[code, *(", ".join(found[code]) for found in distinct.values())] for code in findings.corpus.labels]
    note = "The five concepts most correlated with each code in train. Models with one vocabulary share a column."
    return Table("top-concepts", "TopC", note, ["Code", *distinct], rows if distinct else [], 1 + len(distinct))


def evidence_tables(findings: Findings) -> Iterator[Table]:
    faithfulness = [
        [name, method, str(own.pairs), with_interval(own.comprehensiveness), with_interval(own.sufficiency)]
        for name, found in findings.interpretability.items()
        for method, own in found.faithfulness.items()
    ]
    plausibility = [
        [name, method, str(own.notes), *map(with_interval, (own.overlap, own.precision, own.recall, own.f1))]
        for name, found in findings.interpretability.items()
        for method, own in found.plausibility.items()
    ]
    yield Table(
        "denial",
        "The denial test",
        "The share of assigned codes that stay assigned when their evidence is negated, or given to a relative. "
        "Lower is better. A code may rightly stay because of weaker evidence, such as a drug.",
        ["Model", "Pairs", "Survives negation", "Survives a relative"],
        [
            [name, str(own.pairs), with_interval(own.negated), with_interval(own.family)]
            for name, found in findings.interpretability.items()
            if (own := found.denial)
        ],
    )
    conflicts = [[name, f"{found.notes_with_conflict:,}"] for name, found in findings.interpretability.items()]
    yield Table(
        "conflicts",
        "Codes that exclude each other",
        f"Of {findings.evaluation.notes:,} test notes, those with two codes that an Excludes1 note keeps apart.",
        ["Model", "Notes"],
        conflicts if findings.corpus.record.system == "icd10" else [],
    )
    yield Table(
        "faithfulness",
        "Faithfulness of evidence",
        "The share of an assigned code's probability that is lost without its top words (higher is better), and "
        "with only them (lower is better). A model's first method is the one that predictions show.",
        ["Model", "Method", "Pairs", "Comprehensiveness", "Sufficiency"],
        faithfulness,
        2,
    )
    yield Table(
        "gold-spans",
        "Evidence against the coders' spans",
        "Overlap is the share of correctly assigned codes whose first span touches a gold one. "
        "Precision, recall and F1 are CodiEsp's official evidence scores.",
        ["Model", "Method", "Notes", "Overlap", "Precision", "Recall", "F1"],
        plausibility,
        2,
    )


def quoted(findings: Findings) -> Quoted:
    cases, mined = [_with_text(case, findings) for case in findings.explanation.cases], top_concepts(findings, True)
    return Quoted(cases, findings.topics, mined if mined.rows else None)


def _with_text(case: CaseStudy, findings: Findings) -> ShownCase:
    [text] = findings.corpus.texts(np.array([case.row]))
    views, spans = [], []
    for name in findings.models:
        for method, own in case.models[name].spans.items():
            quotes = [" ".join(text[start:end].split()) for start, end in own]
            views.append(MethodEvidence(name, method, case.models[name].probability, quotes))
            spans += own
    cuts = sorted({0, len(text), *(cut for span in spans for cut in span)})
    pieces = [(text[a:b], sum(start <= a < end for start, end in spans) / len(views)) for a, b in pairwise(cuts)]
    return ShownCase(case.code, findings.corpus.record.titles[case.code], pieces, views)
