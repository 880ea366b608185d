"""Counting what each step of building a cohort loses."""

from dataclasses import dataclass, field

import pandas as pd

from icdlab.data.cohort_record import FunnelStep


@dataclass
class Funnel:
    steps: list[FunnelStep] = field(default_factory=list)

    def start(self, unit: str, step: str, count: int) -> None:
        self.steps.append(FunnelStep(unit=unit, step=step, kept=count, lost=0))

    def lose(self, step: str, lost: int) -> None:
        last = self.steps[-1]
        self.steps.append(FunnelStep(unit=last.unit, step=step, kept=last.kept - lost, lost=lost))

    def keep(self, table: pd.DataFrame, wanted: pd.Series, step: str) -> pd.DataFrame:
        self.lose(step, int((~wanted).sum()))
        return table[wanted]

    def count_labels(self, code_rows: int, code_lists: pd.Series, labels: set[str]) -> None:
        """What the label set leaves out of the cohort's codes. `code_rows` is how many the source had left."""
        codes = [code for own in code_lists for code in own]
        later = Funnel()
        later.start("code rows", "", code_rows)
        later.lose("of no note in the cohort", code_rows - len(codes))
        later.lose("not in the label set", sum(code not in labels for code in codes))
        place = sum(step.unit == "code rows" for step in self.steps)
        self.steps[place:place] = later.steps[1:]
        self.start("distinct codes", "in the cohort", len(set(codes)))
        self.lose("not in the label set", len(set(codes) - labels))
        coded = [own for own in code_lists if own]
        self.start("coded admissions", "in the cohort", len(coded))
        self.lose("no code is in the label set", sum(map(labels.isdisjoint, coded)))
