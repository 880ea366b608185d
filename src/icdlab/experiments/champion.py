"""Choosing the champion: by a sweep on validation, or by a person, whose choice no sweep overrides.

People's choices are kept in the workspace's `champion.json` by trial, so they outlive the MLflow store.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from icdlab.data.corpus import TASK, Corpus
from icdlab.errors import IcdlabError
from icdlab.evaluation.bootstrap import patient_weights
from icdlab.evaluation.comparisons import Runs, compare
from icdlab.evaluation.scores import Scores
from icdlab.evaluation.scoring import measure, split_scorer
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.experiments.registry import CHAMPION, Registry, label
from icdlab.experiments.store import Store
from icdlab.files.atomic import read_json, write_json


class Champion:
    def __init__(self, registry: Registry, decisions: Path) -> None:
        self.registry, self.path = registry, decisions
        self.decisions: list[dict[str, Any]] = read_json(decisions) if decisions.exists() else []

    def after_sweep(self, best: Any, metric: str, rescored: set[str]) -> tuple[Any, str]:
        """Offer a sweep's best version. `rescored` holds its trials' keys. Returns the champion, and why."""
        current = self.registry.aliased(CHAMPION)
        if self.registry.chosen_in_mlflow():
            return current, "chosen in MLflow"
        if current and self.registry.last_decision() > (self.decisions[-1]["time"] if self.decisions else ""):
            return current, "chosen with `icdlab promote` in another clone"
        if self.decisions and (chosen := self.registry.with_key(self.decisions[-1]["key"])):
            self.registry.crown(chosen, self.decisions[-1]["reason"], self.decisions[-1]["time"])
            return chosen, "chosen with `icdlab promote`"
        score = f"val_{metric}"
        tags = current.tags if current else {}
        # A model that is part of this sweep has competed in it already.
        earlier = tags.get("key") not in rescored and all(tags.get(name) == best.tags[name] for name in TASK)
        if earlier and float(tags.get(score, 0)) > float(best.tags[score]):
            return current, "from an earlier sweep, and still the best on validation"
        why = f"best mean {metric} on validation"
        self.registry.crown(best, why)
        return best, why

    def challenge(
        self, version: Any, corpus: Corpus, store: Store, settings: EvaluationSettings
    ) -> dict[str, Any] | None:
        """A version against the champion on the validation notes; None if they share no task."""
        pair = [version, self.registry.resolve(CHAMPION)]
        same_task = all(v.tags.get(name) == corpus.facts[name] for v in pair for name in TASK)
        if not same_task or not all(store.trial(v.tags["key"]).exists() for v in pair):
            return None
        patients, runs = corpus.patients[corpus.rows("val")], {}
        weights = patient_weights(patients, settings.replicates, settings.seed)
        for name, candidate in zip((label(version), f"the champion, {label(pair[1])}"), pair, strict=True):
            scorer = split_scorer(corpus, "val", Scores.load(store.trial(candidate.tags["key"]), "val"))
            values = measure(scorer, weights, float(candidate.tags["threshold"]), [settings.metric])
            runs[name] = Runs(values[settings.metric][None], seeded=False)  # these very weights are in question
        return compare(runs, label(version), settings.metric, len(set(patients)))[0]

    def promote(self, version: Any, reason: str, comparison: dict[str, Any] | None) -> None:
        previous = self.registry.resolve(CHAMPION)
        summary = comparison and {name: comparison[name] for name in ("metric", "difference", "p", "verdict")}
        self._record(version, reason, previous=previous.tags["key"], comparison=summary)

    def roll_back(self) -> Any:
        """Undo the latest promotion that has not been undone."""
        standing: list[dict[str, Any]] = []
        for decision in self.decisions:
            standing = [*standing, decision] if "previous" in decision else standing[:-1]
        if not standing or not (version := self.registry.with_key(standing[-1]["previous"])):
            raise IcdlabError("there is no earlier champion to go back to")
        self._record(version, "rolled back")
        return version

    def _record(self, version: Any, reason: str, **details: Any) -> None:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        self.decisions.append(
            {"time": when, "key": version.tags["key"], "model": label(version), "reason": reason, **details}
        )
        write_json(self.path, self.decisions)
        self.registry.crown(version, reason, when)
