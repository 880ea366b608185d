"""What a trial lends to whatever is being fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Session:
    seed: int = 0
    checkpoint: Path | None = None  # training resumes from this file, and keeps it current
    checkpoint_seconds: float = 30.0
    on_epoch: Callable[[dict[str, float]], None] = lambda point: None
    on_checkpoint: Callable[[], None] = lambda: None
    cores: int = 1  # that it may keep busy
