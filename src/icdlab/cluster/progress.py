"""What a sweep says while it runs. Import this only inside `connect`."""

import os
from collections.abc import Callable
from typing import Any

from ray import tune

LOST = "its process died, perhaps for lack of memory"


class ProgressLines(tune.Callback):
    """A line per finished trial, and per epoch once a trial has been quiet for a while."""

    QUIET_SECONDS = 15

    def __init__(self, say: Callable[[str], None], name: Callable[[dict[str, Any]], str], total: int) -> None:
        self.say, self.name, self.total, self.done = say, name, total, 0
        self.spoke: dict[str, float] = {}

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
        seconds = result["time_total_s"]
        if result.get("starting") and result["place"]:
            self.say(f"        {self.name(trial.config)}: started{result['place']}")
        if "train_loss" in result and seconds - self.spoke.get(trial.trial_id, 0) > self.QUIET_SECONDS:
            self.spoke[trial.trial_id] = seconds
            figures = f"loss {result['train_loss']:.4f}, validation MAP {result['val_map']:.3f}"
            self.say(f"        {self.name(trial.config)}: epoch {result['epoch']}, {figures}")

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        result = trial.last_result
        self._close(
            trial,
            f"FAILED: {result['error']}"
            if result.get("error")
            else f"{result.get('time_total_s', 0):.0f} s{result.get('place', '')}",
        )

    def on_trial_recover(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self.say(f"        {self.name(trial.config)}: its process or node was lost; resuming")

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._close(trial, f"FAILED: {trial.get_error() if os.environ.get('ICDLAB_DEBUG') else LOST}")

    def _close(self, trial: Any, outcome: str) -> None:
        self.done += 1
        self.say(f"{self.done:>3}/{self.total:<3} {self.name(trial.config)}: {outcome}")
