"""The one trainer.

Batch order, dropout and learning rate are functions of (seed, epoch, step). A checkpoint therefore
needs only weights, optimiser and counters, and a resumed run repeats an unbroken one.
"""

import math
import time
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor

from icdlab.errors import IcdlabError
from icdlab.evaluation.metrics import Scorer
from icdlab.files.atomic import atomic
from icdlab.training.batching import Examples
from icdlab.training.device import kernel_choice, uses_bf16
from icdlab.training.network import Network, probabilities
from icdlab.training.session import Session
from icdlab.training.settings import TrainingSettings

PLATEAU_FLOOR = 0.1  # LAAT's
STEPS_BETWEEN_LOOKS = 50  # at whether training has diverged
LEAST_GAIN = 0.005  # on validation, over its last epochs, of a model that is called still improving


@dataclass
class TrainerState:
    """Where training stands in its current phase."""

    phase: int = 0
    epoch: int = 0
    step: int = 0  # within the epoch
    best: float = -math.inf
    stale: int = 0  # epochs since the best
    lr_scale: float = 1.0
    sums: dict[str, float] = field(default_factory=dict)  # this epoch's losses, times their notes
    curve: list[dict[str, float]] = field(default_factory=list)  # all phases
    still_improving: bool = False  # when any phase's epochs ran out


class Trainer:
    def __init__(self, network: Network, examples: Examples, settings: TrainingSettings, session: Session) -> None:
        self.network, self.examples, self.settings, self.session = network, examples, settings, session
        self.device = network.device
        self.bf16 = uses_bf16(settings.precision, self.device)
        self.budget = settings.pass_tokens or network.pass_tokens
        self.steps = math.ceil(len(examples.train) / settings.batch_size)
        self.progress = TrainerState()
        self.sums: dict[str, Tensor | float] = {}  # `progress.sums`, kept up on the device
        self.is_finite = torch.ones((), dtype=torch.bool, device=self.device)
        self.best_weights: dict[str, Tensor] = {}
        self.checkpoint_due = time.monotonic() + session.checkpoint_seconds

    def run(self) -> list[dict[str, float]]:
        """Leave the network with its best weights by validation, and return the curve."""
        self.start()
        while True:
            with kernel_choice(self.device, self.settings.deterministic):
                while self.progress.epoch < self.settings.epochs and self.progress.stale != self.settings.patience:
                    self._epoch()
            self.progress.still_improving |= self._is_still_improving()
            self.network.load_state_dict(self.best_weights)
            if self.progress.phase + 1 == self.network.phases:
                return self.progress.curve
            self.progress = TrainerState(
                self.progress.phase + 1, curve=self.progress.curve, still_improving=self.progress.still_improving
            )
            self._enter_phase()

    def start(self) -> None:
        """From the checkpoint, if there is one."""
        path = self.session.checkpoint
        if path is None or not path.exists():
            self._enter_phase()
            return
        saved = torch.load(path, map_location="cpu", weights_only=True)
        self.progress, self.best_weights = TrainerState(**saved["progress"]), saved["best"]
        self.sums, self.budget = dict(self.progress.sums), saved["budget"]
        self.network.load_state_dict(saved["network"])
        self._enter_phase()
        self.optimizer.load_state_dict(saved["optimizer"])

    def _enter_phase(self) -> None:
        self.network.enter_phase(self.progress.phase)
        settings, in_encoder = self.settings, set(self.network.encoder.parameters())
        self.trained = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in self.trained if p in in_encoder], "peak": settings.lr},
            {"params": [p for p in self.trained if p not in in_encoder], "peak": settings.head_lr or settings.lr},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, eps=settings.eps, fused=True)

    def _epoch(self) -> None:
        progress = self.progress
        self.network.train()
        for rows in self.examples.epoch(self.settings.batch_size, self.session.seed, len(progress.curve))[
            progress.step :
        ]:
            for name, value in self.step(rows).items():
                self.sums[name] = self.sums.get(name, 0.0) + value * len(rows)
            progress.step += 1
            if progress.step % STEPS_BETWEEN_LOOKS == 0:
                self._read_losses()
            self._checkpoint()
        self._read_losses()
        losses = {f"train_{name}": total / len(self.examples.train) for name, total in progress.sums.items()}
        point = {"epoch": len(progress.curve) + 1, **losses, **self._validate()}
        self._judge(point.get(f"val_{self.settings.select_by}", point["epoch"]))
        progress.curve.append(point)
        progress.epoch, progress.step, progress.sums, self.sums = progress.epoch + 1, 0, {}, {}
        self.session.on_epoch(point)

    def step(self, rows: np.ndarray) -> dict[str, Tensor]:
        """One optimiser step, which never waits for a GPU. If its memory runs out, the batch goes in smaller passes."""
        while True:
            try:
                losses = self._accumulate(rows)
                break
            except torch.OutOfMemoryError:
                if self.budget <= self.examples.lengths(rows).max() or self.network.has_batch_statistics:
                    raise
                self.budget //= 2
        gradients = [parameter.grad for parameter in self.trained if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        self.is_finite &= norm.isfinite() & losses["loss"].isfinite()
        if self.settings.clip:
            torch.nn.utils.clip_grads_with_norm_(self.trained, self.settings.clip, norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self._lr_factor()
        self.optimizer.step()
        return losses

    def _accumulate(self, rows: np.ndarray) -> dict[str, Tensor]:
        moment = [self.session.seed, len(self.progress.curve), self.progress.step]
        torch.manual_seed(int(np.random.SeedSequence(moment).generate_state(1)[0]))
        self.optimizer.zero_grad()
        totals: dict[str, Tensor] = {}
        for group in self.network.passes(self.examples.lengths(rows), self.budget):
            share = len(group) / len(rows)
            with self._autocast():
                losses = self.network.losses(self.examples.batch(rows[group], self.device), self.progress.epoch)
            (losses["loss"] * share).backward()
            for name, value in losses.items():
                totals[name] = totals.get(name, 0.0) + value.detach().double() * share
        return totals

    def _read_losses(self) -> None:
        """Into `progress`. This waits for a GPU, and so is seldom done."""
        if not self.is_finite:
            raise IcdlabError(
                f"training diverged in epoch {len(self.progress.curve) + 1}: the loss or its gradient is "
                "not finite. Lower training.lr, or set training.clip"
            )
        self.progress.sums = {name: float(total) for name, total in self.sums.items()}

    def _lr_factor(self) -> float:
        settings, done = self.settings, self.progress.epoch * self.steps + self.progress.step
        total = settings.epochs * self.steps
        warmup = settings.warmup if settings.warmup >= 1 else settings.warmup * total
        if done < warmup:
            return min(1.0, (done + 1) / warmup)
        return (total - done) / (total - warmup) if settings.schedule == "linear" else self.progress.lr_scale

    def _validate(self) -> dict[str, float]:
        gold = self.examples.targets[self.examples.val].toarray()
        with self._autocast():
            scores = probabilities(self.network, self.examples.notes(self.examples.val), gold.shape[1], self.budget)
        names = {"macro_f1", "micro_f1", "map", self.settings.select_by} - {"last"}
        values = Scorer(gold, scores).point(names=sorted(names))
        return {f"val_{name}": float(np.nan_to_num(value)) for name, value in values.items()}

    def _judge(self, score: float) -> None:
        progress = self.progress
        if score > progress.best or score == progress.best == 0:  # F1 at 0.5 is 0 until a model takes off
            progress.best, progress.stale = score, 0
            self.best_weights = {k: v.detach().to("cpu", copy=True) for k, v in self.network.state_dict().items()}
            return
        progress.stale += 1
        if self.settings.schedule == "plateau" and progress.stale % (self.settings.plateau_patience + 1) == 0:
            progress.lr_scale = max(PLATEAU_FLOOR, progress.lr_scale * self.settings.plateau_factor)

    def _is_still_improving(self) -> bool:
        """Whether the epochs ran out while the last few still gained: the last `patience`, or else the last fifth."""
        settings, progress = self.settings, self.progress
        metric = "val_map" if settings.select_by == "last" else f"val_{settings.select_by}"
        scores = [point[metric] for point in progress.curve[-progress.epoch :]]
        earlier = scores[: -(settings.patience or math.ceil(len(scores) / 5))]
        return progress.stale != settings.patience and (not earlier or max(scores) > max(earlier) + LEAST_GAIN)

    def _checkpoint(self) -> None:
        started = time.monotonic()
        if self.session.checkpoint is None or started < self.checkpoint_due:
            return
        self._read_losses()
        state = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        with atomic(self.session.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(
                state | {"progress": asdict(self.progress), "best": self.best_weights, "budget": self.budget}, file
            )
        self.session.on_checkpoint()
        # Large models save less often, so that saving stays under 2% of the time.
        pause = self.session.checkpoint_seconds
        self.checkpoint_due = time.monotonic() + (pause and max(pause, 50 * (time.monotonic() - started)))

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)
