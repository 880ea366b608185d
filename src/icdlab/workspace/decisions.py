"""`champion.json`: the promotions that people have made. Git keeps it, so they follow what is checked out."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import Interval
from icdlab.files.records import Record, write_list
from icdlab.trials.selection import ModelRef

# A model in words, as in "laat@3f2a9c1d04be (seed 0)", or in format 1 "version 3 (laat, seed 0)".
MODEL_IN_WORDS = re.compile(r"(?:version \d+ \()?(?P<variant>[^@,]+).*seed (?P<seed>\d+)\)")


class Finding(Record):
    """The promoted model minus the champion before it, on validation."""

    metric: str
    difference: Interval
    p: float
    verdict: str


class Decision(Record):
    time: str
    key: str | None  # None hands the choice back to the sweeps
    model: str
    reason: str
    previous: str | None = None  # the key of the champion that a promotion displaced; a rollback has none
    comparison: Finding | None = None

    @property
    def chosen(self) -> ModelRef | None:
        words = MODEL_IN_WORDS.match(self.model)
        return ModelRef(key=self.key, variant=words["variant"], seed=int(words["seed"])) if self.key and words else None


@dataclass(frozen=True)
class Decisions:
    path: Path

    def all(self) -> list[Decision]:
        try:
            return Decision.read_list(self.path) if self.path.exists() else []
        except ValidationError:
            raise IcdlabError(f"{self.path} is damaged or has a merge conflict; its last entry decides") from None

    @property
    def latest(self) -> Decision | None:
        return next(reversed(self.all()), None)

    @property
    def chosen(self) -> ModelRef | None:
        return self.latest.chosen if self.latest else None

    def promote(self, model: ModelRef, reason: str, previous: str, comparison: Finding | None = None) -> None:
        self._add(
            Decision(
                time=_now(), key=model.key, model=str(model), reason=reason, previous=previous, comparison=comparison
            )
        )

    def roll_back(self) -> None:
        """Undo the latest promotion that has not been undone. Before the first, the sweeps chose."""
        standing: list[Decision] = []
        for decision in self.all():
            standing = standing[:-1] if decision.previous is None else [*standing, decision]
        if not standing and not self.chosen:
            raise IcdlabError("there is no earlier champion to go back to")
        key, model = (standing[-2].key, standing[-2].model) if standing[1:] else (None, "the best on validation")
        self._add(Decision(time=_now(), key=key, model=model, reason="rolled back"))

    def _add(self, decision: Decision) -> None:
        write_list(self.path, [*self.all(), decision])


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
