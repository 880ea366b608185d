"""What `evaluation.claims` can state, and the comparisons that each statement comes down to."""

from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from icdlab.evaluation.metrics import LOWER_IS_BETTER
from icdlab.evaluation.scoring import ALL_METRICS
from icdlab.settings import Settings, one_of

THIRDS = ("HEAD", "MID", "TAIL")
FREQUENCY_GROUPS = {
    "1-10": (1, 10),
    "11-50": (11, 50),
    "51-100": (51, 100),
    "101-500": (101, 500),
    ">500": (501, np.inf),
}
GROUP_METRICS = ("macro_f1", "macro_f1_tuned", "macro_auc")  # that can be had for some of the labels

Group = Annotated[str, one_of([*THIRDS, *FREQUENCY_GROUPS])]


class Condition(NamedTuple):
    """`model` minus a weighted mean of `rivals` must lie between `low` and `high`."""

    label: str
    model: str
    rivals: dict[str, float]
    low: float
    high: float
    published: float | None = None
    less_group: str | None = None  # the same difference on this group of codes is subtracted


class Gap(Settings):
    behind: str
    ahead: str
    share: float = Field(0.5, gt=0, le=1)  # of the gap, that must be closed


class Claim(Settings):
    statement: str = Field(min_length=1)
    model: str
    metric: Annotated[str, one_of(ALL_METRICS)]
    group: Group | None = None  # of codes; all of them unless given
    better_than: tuple[str, ...] = ()
    as_good_as: tuple[str, ...] = ()
    margin: float | None = Field(None, gt=0, lt=1)  # of `as_good_as`, on either side
    gains_most_over: str | None = None  # it leads this model on `group`, and by more than on each other group
    closes_gap: Gap | None = None
    published: dict[str, float] = {}  # the paper's lead, by rival; with `gains_most_over`, by group

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.better_than, self.as_good_as, self.gains_most_over, self.closes_gap))) != 1:
            raise ValueError("give one of better_than, as_good_as, gains_most_over and closes_gap")
        if bool(self.as_good_as) != bool(self.margin):
            raise ValueError("as_good_as needs a margin, and no other kind of claim takes one")
        if self.gains_most_over and not self.group:
            raise ValueError("gains_most_over needs the group on which the gain is largest")
        if self.group and self.metric not in GROUP_METRICS:
            raise ValueError(f"on a group of codes, choose the metric from {', '.join(GROUP_METRICS)}")
        if len(set(self.models)) < len(self.models):
            raise ValueError("it names a model twice")
        keys = self.groups if self.gains_most_over else self.models[1:]
        if unknown := [key for key in self.published if key not in keys]:
            raise ValueError(f"published has '{unknown[0]}'; choose from {', '.join(keys)}")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialise(self).items() if value}

    @property
    def models(self) -> list[str]:
        gap = [self.closes_gap.behind, self.closes_gap.ahead] if self.closes_gap else []
        return [self.model, *self.better_than, *self.as_good_as, *filter(None, [self.gains_most_over]), *gap]

    @property
    def groups(self) -> list[str]:
        """Those on which its metric must be measured."""
        if self.gains_most_over:
            return list(THIRDS if self.group in THIRDS else FREQUENCY_GROUPS)
        return [self.group] if self.group else []

    def conditions(self, measurable: Collection[str]) -> list[Condition]:
        """It holds only if all of them do. `measurable` are the groups that have a figure."""
        if self.margin:
            return [self._lead(self.model, rival, -self.margin, self.margin) for rival in self.as_good_as]
        ahead = (-np.inf, 0.0) if self.metric in LOWER_IS_BETTER else (0.0, np.inf)
        if gap := self.closes_gap:
            label = f"{self.model} − {100 * gap.share:g}% of the way from {gap.behind} to {gap.ahead}"
            closed = Condition(label, self.model, {gap.behind: 1 - gap.share, gap.ahead: gap.share}, *ahead)
            return [closed, self._lead(gap.ahead, gap.behind, *ahead)._replace(published=None)]
        if self.gains_most_over:
            gain = self._lead(self.model, self.gains_most_over, *ahead)
            gain = gain._replace(published=self.published.get(self.group or ""))
            others = [group for group in self.groups if group != self.group and group in measurable]
            return [gain, *(self._less_gain_on(group, gain) for group in others)]
        return [self._lead(self.model, rival, *ahead) for rival in self.better_than]

    def _lead(self, model: str, rival: str, low: float, high: float) -> Condition:
        return Condition(f"{model} − {rival}", model, {rival: 1.0}, low, high, self.published.get(rival))

    def _less_gain_on(self, group: str, gain: Condition) -> Condition:
        theirs = self.published.get(group)
        published = None if gain.published is None or theirs is None else gain.published - theirs
        return gain._replace(label=f"{gain.label}, less the same on {group}", published=published, less_group=group)
