"""One model's errors, with the evidence behind some of them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icdlab.audit.measuring import Tested
from icdlab.evaluation.mistakes import CodeErrors, Kind, Mistake, errors_by_code, find_mistakes
from icdlab.explain.evidence import Evidence

EXAMPLES = 5  # of each code's misses, and of its false alarms
SOME_SUPPORT = 0.25  # of the threshold; a model points at something even for a code that it all but rules out
DISAGREEMENTS, CONFIDENT = 50, 0.9


@dataclass(frozen=True)
class Errors:
    tested: Tested
    explained: int  # notes, since evidence can cost a pass through the model for each code

    @cached_property
    def mistakes(self) -> list[Mistake]:
        own = self.tested
        return list(find_mistakes(own.scorer, own.scored.codes, own.coder.threshold, own.coder.system.category))

    @cached_property
    def by_code(self) -> list[CodeErrors]:
        """Those with most errors first."""
        own = self.tested
        rows = errors_by_code(own.scorer, own.scored.codes, own.coder.threshold, self.mistakes)
        return sorted(rows, key=lambda row: -row.misses - row.false_alarms)

    @cached_property
    def examples(self) -> dict[str, list[Mistake]]:
        """For each code, its likeliest false alarms and its narrowest misses."""
        examples: dict[str, list[Mistake]] = {row.code: [] for row in self.by_code}
        taken: Counter[tuple[str, str]] = Counter()
        for mistake in self._surest_first:
            taken[mistake.code, mistake.side] += 1
            if taken[mistake.code, mistake.side] <= EXAMPLES:
                examples[mistake.code].append(mistake)
        return examples

    @cached_property
    def disagreements(self) -> list[Mistake]:
        """Confident false alarms, which are often codes that the coder missed."""
        sure = (own for own in self._surest_first if own.side == "false" and own.probability >= CONFIDENT)
        return list(sure)[:DISAGREEMENTS]

    @cached_property
    def kinds(self) -> Counter[Kind]:
        """Of the errors in a random sample of the notes that have any."""
        return Counter(self.kind(own) for own in self.mistakes if own.note in self._sample)

    def kind(self, mistake: Mistake) -> Kind:
        """Of an error in a note whose evidence was found."""
        spans, coder = self.evidence[mistake.note, mistake.code], self.tested.coder
        is_weighty = bool(spans) and mistake.probability >= SOME_SUPPORT * coder.threshold
        return mistake.kind(is_weighty and not coder.is_unaffirmed(mistake.code, spans))

    @cached_property
    def evidence(self) -> dict[tuple[int, str], list[Evidence]]:
        """By note and code. After the sample come the disagreements, and then each code's examples in turn."""
        in_turn = [own for rank in range(2 * EXAMPLES) for shown in self.examples.values() for own in shown[rank:][:1]]
        worst = [own for shown in list(self.examples.values())[: self.explained // 40] for own in shown]
        wanted = self.disagreements + worst + in_turn
        notes = set(list(dict.fromkeys([*self._sample, *(own.note for own in wanted)]))[: self.explained])
        codes: dict[int, dict[str, None]] = {}
        for mistake in [own for own in self.mistakes if own.note in self._sample] + wanted:
            if mistake.note in notes:
                codes.setdefault(mistake.note, {})[mistake.code] = None
        return {
            (note, code): spans
            for note, text in zip(sorted(codes), self.tested.notes.texts(sorted(codes)), strict=True)
            for code, spans in self.tested.coder.evidence(text, list(codes[note])).items()
        }

    @cached_property
    def _surest_first(self) -> list[Mistake]:
        return sorted(self.mistakes, key=lambda own: -own.probability)

    @cached_property
    def _sample(self) -> set[int]:
        with_errors = sorted({mistake.note for mistake in self.mistakes})
        size = len(with_errors) if len(with_errors) <= self.explained else self.explained // 4
        return set(np.random.default_rng(0).permutation(with_errors)[:size].tolist())
