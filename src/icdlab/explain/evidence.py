"""From any model's attribution to a few spans that a person can read."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from icdlab.models.base import Attribution, ranges
from icdlab.text.assertions import ASSERTIONS, Assertion
from icdlab.text.reading import Reading

WORD = re.compile(r"\[\*\*[^\[\]\n]{0,100}\*\*\]|([^\W_](?:[^\W_]|[\u0300-\u036f])*)")  # MIMIC's masks are no words
JOINING = re.compile(r"[-'/]|[^\S\n]*+\n?[^\S\n]*+")
MAX_SPANS = 5
MIN_SHARE_OF_TOP = 0.2
MIN_TIMES_MEAN = 2.0  # an even spread of attention points at nothing
MIN_LOGIT = 0.1  # a mention's weight is its part of the logit
RANDOM = "random"


@dataclass(frozen=True)
class Evidence:
    start: int
    end: int
    text: str
    concept: str | None
    weight: float
    assertion: Assertion = "affirmed"


class Words:
    """A note's words, onto which tokens and mentions of any model are mapped."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def spans(self) -> np.ndarray:
        return np.array([match.span() for match in WORD.finditer(self.text) if match[1]], int).reshape(-1, 2)

    def weights(self, attribution: Attribution) -> np.ndarray:
        """Each word gets the weights of the spans that overlap it."""
        first = np.searchsorted(self.spans[:, 1], attribution.spans[:, 0], "right")
        after = np.searchsorted(self.spans[:, 0], attribution.spans[:, 1], "left")
        counts = np.maximum(0, after - first)
        words = ranges(first, counts)
        return np.bincount(words, np.repeat(attribution.weights, counts), len(self.spans))

    def random(self, generator: np.random.Generator) -> Attribution:
        """The control. Its weights are as uneven as attention's, so that it too yields spans."""
        return Attribution(self.spans, generator.dirichlet(np.full(len(self.spans), 0.05)))

    def evidence(self, attribution: Attribution, reading: Reading | None = None) -> list[Evidence]:
        """Strongest first, and only what speaks for the code. A reading of the note says what each span asserts."""
        found = self._runs(self.weights(attribution)) if attribution.concepts is None else self._mentions(attribution)
        kept: list[Evidence] = []
        for span in sorted(found, key=lambda span: -span.weight):
            if len(kept) < MAX_SPANS and all(span.end <= other.start or other.end <= span.start for other in kept):
                kept.append(span)
        if reading is None or attribution.assertions is not None:
            return kept
        return [replace(span, assertion=reading.assertion_within(span.start, span.end)) for span in kept]

    def _mentions(self, attribution: Attribution) -> list[Evidence]:
        floor = max(MIN_LOGIT, MIN_SHARE_OF_TOP * attribution.weights.max(initial=0))
        concepts, assertions = attribution.concepts or (), attribution.assertions or repeat(ASSERTIONS[0])
        mentions = zip(attribution.spans.tolist(), concepts, attribution.weights.tolist(), assertions, strict=False)
        return [
            Evidence(start, end, self.text[start:end], concept, weight, assertion)
            for (start, end), concept, weight, assertion in mentions
            if weight >= floor
        ]

    def _runs(self, weights: np.ndarray) -> list[Evidence]:
        """Strong words, joined where they are neighbours."""
        if not len(weights):
            return []
        floor = MIN_TIMES_MEAN * np.abs(weights).sum() / max(10, len(weights))  # in a very short note all may count
        runs: list[list[int]] = []
        for word in np.flatnonzero((weights > 0) & (weights >= max(floor, MIN_SHARE_OF_TOP * weights.max()))).tolist():
            gap = self.text[self.spans[runs[-1][-1], 1] : self.spans[word, 0]] if runs else "."
            if JOINING.fullmatch(gap):
                runs[-1].append(word)
            else:
                runs.append([word])
        bounds = [(int(self.spans[run[0], 0]), int(self.spans[run[-1], 1])) for run in runs]
        return [
            Evidence(a, b, self.text[a:b], None, float(weights[run].sum()))
            for (a, b), run in zip(bounds, runs, strict=True)
        ]
