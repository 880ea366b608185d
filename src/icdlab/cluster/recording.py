"""From what Tune hears of its trials to the journal. Import this only inside `connect`."""

from collections.abc import Callable
from typing import Any

from ray import tune

from icdlab.cluster.progress import LOST
from icdlab.tracking.descriptions import RunDescription, curve_metrics
from icdlab.tracking.journal import Journal

OF_AN_EPOCH = ("train_", "val_")


class Recording(tune.Callback):
    def __init__(self, journal: Journal, describe: Callable[[Any], RunDescription]) -> None:
        self.journal, self.describe = journal, describe
        self.keys: dict[str, str] = {}  # by Tune's id of a trial

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
        key = self._key(trial)
        if "usage" in result:
            self.journal.log(
                key, {f"system/{name}": value for name, value in result["usage"].items()}, result["sample"]
            )
        if "epoch" in result:
            point = {name: value for name, value in result.items() if name.startswith(OF_AN_EPOCH)}
            self.journal.log(
                key, curve_metrics(point | {"notes_per_second": result["notes_per_second"]}), result["epoch"]
            )
        if "summary" in result:
            self.journal.log(key, result["summary"], 0)

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._key(trial)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        if "score" in trial.last_result and not trial.last_result.get("error"):  # of a search
            self.journal.log(self._key(trial), {"val_score": trial.last_result["score"]}, 0)
        self.journal.end(self._key(trial), trial.last_result.get("error"))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self.journal.end(self._key(trial), LOST)

    def _key(self, trial: Any) -> str:
        if trial.trial_id not in self.keys:
            description = self.describe(trial)
            self.keys[trial.trial_id] = description.key
            self.journal.begin(description)
        return self.keys[trial.trial_id]
