"""The tables of interpretability, and the case studies."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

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


def having(findings: Findings, key: str) -> dict[str, Any]:
    return {name: found for name in findings.models if (found := findings.explanation[name].get(key))}


def concept_tables(findings: Findings) -> Iterator[Table]:
    yield Table(
        "concept-metrics",
        "Concept metrics",
        "Each model's best seed, at 0.5. CSTPR and CCR are bounded by recall, and CIM grows with the scale of a "
        "model's states. Concept F1 and AUC are against rule-based labels, not people's.",
        ["Model", *CONCEPT_COLUMNS.values()],
        [
            [name, *(with_interval(found.get(key)) for key in CONCEPT_COLUMNS)]
            for name, found in having(findings, "concepts").items()
        ],
    )
    yield Table(
        "concept-masking",
        "Masking a code's concepts",
        "The fall in probability of the code whose TopC concepts are masked, against that of the note's other codes.",
        ["Model", "Pairs", "Target", "Control", "Difference", "Target falls more", "Sign test p"],
        [
            [name, f"{found['usable']} of {found['sampled']}"]
            + [with_interval(found[key]) for key in ("target_drop", "control_drop", "difference")]
            + [f"{found['larger'] / found['usable']:.0%}", p_value(found["sign_test_p"])]
            for name, found in having(findings, "masking").items()
        ],
    )


def rounding(findings: Findings) -> Table:
    rows = [
        [name, *(with_interval(change, signed=True) for change in found.values())]
        for name, found in having(findings, "rounding").items()
    ]
    note = "The change on test when every concept score is rounded to 0 or 1, at the same threshold."
    return Table("rounding", "Rounding concept scores", note, ["Model", "Micro-F1 (tuned)", "MAP"], rows)


def top_concepts(findings: Findings) -> Table:
    distinct: dict[str, dict[str, list[str]]] = {}
    for name, found in having(findings, "top_concepts").items():
        if found not in distinct.values():
            distinct[name] = found
    rows = [[code, *(", ".join(found[code]) for found in distinct.values())] for code in findings.corpus.labels]
    note = "The five concepts most correlated with each code in train. Models with one vocabulary share a column."
    return Table("top-concepts", "TopC", note, ["Code", *distinct], rows if distinct else [], 1 + len(distinct))


def evidence_tables(findings: Findings) -> Iterator[Table]:
    def rows(key: str, size: str, columns: Sequence[str]) -> list[list[str]]:
        return [
            [name, method, str(found[size]), *(with_interval(found[column]) for column in columns)]
            for name, methods in having(findings, key).items()
            for method, found in methods.items()
        ]

    yield Table(
        "faithfulness",
        "Faithfulness of evidence",
        "The share of an assigned code's probability that is lost without its top words (higher is better), and "
        "with only them (lower is better). A model's first method is the one that predictions show.",
        ["Model", "Method", "Pairs", "Comprehensiveness", "Sufficiency"],
        rows("faithfulness", "pairs", ["comprehensiveness", "sufficiency"]),
        2,
    )
    yield Table(
        "gold-spans",
        "Evidence against the coders' spans",
        "Overlap is the share of correctly assigned codes whose first span touches a gold one. "
        "Precision, recall and F1 are CodiEsp's official evidence scores.",
        ["Model", "Method", "Notes", "Overlap", "Precision", "Recall", "F1"],
        rows("plausibility", "notes", ["overlap", "precision", "recall", "f1"]),
        2,
    )


def case_studies(findings: Findings) -> list[dict[str, Any]]:
    """Each case with its note cut into pieces, and for each piece the models that point at it."""
    cases = []
    for case in findings.cases:
        [text] = findings.corpus.texts(np.array([case["row"]]))
        views = [
            {"model": name, "method": method, "probability": shown["probability"], "spans": spans}
            for name in findings.models
            for shown in [case["models"][name]]
            for method, spans in shown["spans"].items()
        ]
        for view in views:
            view["quotes"] = [" ".join(text[start:end].split()) for start, end in view["spans"]]
        spans = [span for view in views for span in view["spans"]]
        cuts = sorted({0, len(text), *(cut for span in spans for cut in span)})
        pieces = [(text[a:b], sum(start <= a < end for start, end in spans) / len(views)) for a, b in pairwise(cuts)]
        cases.append(
            {
                "code": case["code"],
                "title": findings.corpus.facts["titles"][case["code"]],
                "pieces": pieces,
                "views": views,
            }
        )
    return cases
