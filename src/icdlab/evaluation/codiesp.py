"""The CodiEsp shared task's own scores, from files in its format."""

from pathlib import Path

import numpy as np

from icdlab.data.corpus import indicator
from icdlab.errors import IcdlabError
from icdlab.evaluation.metrics import Scorer
from icdlab.evaluation.scores import ABSENT
from icdlab.files.text import read_text
from icdlab.knowledge.systems import ICD10

TOLERANCE = 10


def span_is_right(predicted: tuple[int, int], gold: tuple[int, int]) -> bool:
    """It holds the gold span, and overshoots by at most 10 characters on each side."""
    return 0 <= gold[0] - predicted[0] <= TOLERANCE and 0 <= predicted[1] - gold[1] <= TOLERANCE


def score_files(gold: Path, predictions: Path) -> dict[str, float]:
    """Two fields a line are ranked codes; five in the gold and four in the predictions are evidence."""
    expected, offered = (
        [line.strip().split("\t") for line in read_text(p).split("\n") if line.strip()] for p in (gold, predictions)
    )
    shapes = [set(map(len, rows)) for rows in (expected, offered)]
    if shapes == [{2}, {2}]:
        return _score_codes(expected, [(case, code.lower()) for case, code in offered if _valid(code.lower())])
    try:
        if shapes == [{5}, {4}]:
            return _score_evidence(expected, [row for row in offered if _valid(row[3])])
    except ValueError:
        pass
    raise IcdlabError(f"{gold} and {predictions} are not both in CodiEsp's format for codes, or for evidence")


def _valid(code: str) -> bool:
    """The organisers drop what is not in their lower-case list of codes. Its shape stands in for that list."""
    return code == code.lower() and ICD10.typed(code) is not None


def _score_codes(expected: list[list[str]], offered: list[tuple[str, str]]) -> dict[str, float]:
    gold: dict[str, list[str]] = {case: [] for case, _ in offered}
    for case, code in expected:
        gold.setdefault(case, []).append(code.lower())
    rows = {case: row for row, case in enumerate(gold)}
    columns = {code: column for column, code in enumerate(sorted({c for _, c in offered}.union(*gold.values())))}
    scores = np.full((len(rows), len(columns)), ABSENT)
    for rank, (case, code) in enumerate(dict.fromkeys(offered)):
        scores[rows[case], columns[code]] = 0.5 + 1 / (rank + 2)
    scorer = Scorer(indicator(list(gold.values()), list(columns)).toarray(), scores)
    answered = (scores.max(axis=1) > 0)[None].astype(float)  # their MAP skips cases without a prediction
    rates = scorer.point(names=["micro_precision", "micro_recall", "micro_f1"])
    return {"map": float(scorer.compute(answered, 0.5, ["map"])["map"][0])} | rates


def _score_evidence(expected: list[list[str]], offered: list[list[str]]) -> dict[str, float]:
    gold: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for case, _, code, _, offsets in expected:
        gold.setdefault((case, code), []).append(_extent(offsets))
    pairs = {(case, code) for case, _, _, code in offered}
    right = {
        (case, code)
        for case, offsets, _, code in offered
        if any(span_is_right(_extent(offsets), span) for span in gold.get((case, code), []))
    }
    return {
        "evidence_precision": len(right) / max(1, len(pairs)),
        "evidence_recall": len(right) / len(gold),
        "evidence_f1": 2 * len(right) / (len(pairs) + len(gold)),
    }


def _extent(offsets: str) -> tuple[int, int]:
    numbers = offsets.replace(";", " ").split()
    return int(numbers[0]), int(numbers[-1])
