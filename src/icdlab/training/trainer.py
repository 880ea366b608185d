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
from icdlab.training.batching import Examples, passes
from icdlab.training.network import Network, probabilities, uses_bf16
from icdlab.training.session import Session
from icdlab.training.settings import TrainingSettings

PLATEAU_FACTOR, PLATEAU_FLOOR = 0.9, 0.1  # LAAT's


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


class Trainer:
    def __init__(self, network: Network, examples: Examples, settings: TrainingSettings, session: Session) -> None:
        self.network, self.examples, self.settings, self.session = network, examples, settings, session
        self.device = network.device
        self.bf16 = uses_bf16(settings.precision, self.device)
        self.budget = settings.pass_tokens or network.pass_tokens
        self.steps = math.ceil(len(examples.train) / settings.batch_size)
        self.progress = TrainerState()
        self.best_weights: dict[str, Tensor] = {}
        self.checkpoint_due = time.monotonic() + session.checkpoint_seconds

    def run(self) -> list[dict[str, float]]:
        """Leave the network with its best weights by validation, and return the curve."""
        self.start()
        while True:
            while self.progress.epoch < self.settings.epochs and self.progress.stale != self.settings.patience:
                self._epoch()
            self.network.load_state_dict(self.best_weights)
            if self.progress.phase + 1 == self.network.phases:
                return self.progress.curve
            self.progress = TrainerState(self.progress.phase + 1, curve=self.progress.curve)
            self._enter_phase()

    def start(self) -> None:
        """From the checkpoint, if there is one."""
        path = self.session.checkpoint
        if path is None or not path.exists():
            self._enter_phase()
            return
        saved = torch.load(path, map_location="cpu", weights_only=True)
        self.progress, self.best_weights = TrainerState(**saved["progress"]), saved["best"]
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
                progress.sums[name] = progress.sums.get(name, 0.0) + value * len(rows)
            progress.step += 1
            self._checkpoint()
        losses = {f"train_{name}": total / len(self.examples.train) for name, total in progress.sums.items()}
        point = {"epoch": len(progress.curve) + 1, **losses, **self._validate()}
        self._judge(point.get(f"val_{self.settings.select_by}", point["epoch"]))
        progress.curve.append(point)
        progress.epoch, progress.step, progress.sums = progress.epoch + 1, 0, {}
        self.session.on_epoch(point)

    def step(self, rows: np.ndarray) -> dict[str, float]:
        """One optimiser step. If the GPU's memory runs out, the same batch goes again in smaller passes."""
        while True:
            try:
                losses = self._accumulate(rows)
                break
            except torch.OutOfMemoryError:
                if self.budget <= self.examples.lengths(rows).max():
                    raise
                self.budget //= 2
        gradients = [parameter.grad for parameter in self.trained if parameter.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        if not (math.isfinite(losses["loss"]) and torch.isfinite(norm)):
            raise IcdlabError(
                f"training diverged in epoch {len(self.progress.curve) + 1}: the loss or its gradient is "
                "not finite. Lower training.lr, or set training.clip"
            )
        if self.settings.clip:
            torch.nn.utils.clip_grads_with_norm_(self.trained, self.settings.clip, norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self._lr_factor()
        self.optimizer.step()
        return losses

    def _accumulate(self, rows: np.ndarray) -> dict[str, float]:
        moment = [self.session.seed, len(self.progress.curve), self.progress.step]
        torch.manual_seed(int(np.random.SeedSequence(moment).generate_state(1)[0]))
        self.optimizer.zero_grad()
        totals: dict[str, float] = {}
        for group in passes(self.examples.lengths(rows), self.budget):
            share = len(group) / len(rows)
            with self._autocast():
                losses = self.network.losses(self.examples.batch(rows[group], self.device), self.progress.epoch)
            (losses["loss"] * share).backward()
            for name, value in losses.items():
                totals[name] = totals.get(name, 0.0) + value.item() * share
        return totals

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
            progress.lr_scale = max(PLATEAU_FLOOR, progress.lr_scale * PLATEAU_FACTOR)

    def _checkpoint(self) -> None:
        started = time.monotonic()
        if self.session.checkpoint is None or started < self.checkpoint_due:
            return
        state = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        with atomic(self.session.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(state | {"progress": asdict(self.progress), "best": self.best_weights}, file)
        self.session.on_checkpoint()
        # Large models save less often, so that saving stays under 2% of the time.
        pause = self.session.checkpoint_seconds
        self.checkpoint_due = time.monotonic() + (pause and max(pause, 50 * (time.monotonic() - started)))

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)
