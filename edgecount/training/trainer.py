"""The training loop, which knows no network or task."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from edgecount.data.samples import Sample
from edgecount.training import report
from edgecount.training.learner import Batch, Learner, Metrics, means
from edgecount.training.schedule import Schedule
from edgecount.training.state import Identity, read_state, save_state
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.hardware.cpu import Cpu

MIN_EPOCH_EXAMPLES = 128
"""A smaller set is repeated, so that an epoch is worth its validation."""


class Trainer:
    """Trains into `out`, and carries on from the last whole epoch there if `identity` is the same."""

    def __init__(self, learner: Learner, schedule: Schedule, out: Path, identity: Identity) -> None:
        self.learner, self.schedule, self.out = learner, schedule, out
        self.identity = identity | msgspec.structs.asdict(schedule)
        self.fabric = _launch()
        if schedule.batch_size % self.fabric.world_size:
            raise EdgecountError(f"--batch-size must be a multiple of the {self.fabric.world_size} processes")
        learner.to(self.fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimizers = learner.optimizers(schedule.learning_rate)
        self._parallel = self.fabric.setup_module(learner)
        self.history: list[Metrics] = []
        self._best: dict[str, Tensor] = {}
        self._plan: list[int] = []
        self._resume()

    def fit(self, validation: Sequence[Sample]) -> Iterator[bool]:
        """Train the remaining epochs. After each, the first process yields whether it was the best yet."""
        steps = math.ceil(max(self.learner.epoch_size, MIN_EPOCH_EXAMPLES) / self.schedule.batch_size)
        leader = self.fabric.is_global_zero
        with report.progress(
            "training", len(self.history) * steps, self.schedule.epochs * steps, shown=leader
        ) as advance:
            for epoch in range(len(self.history), self.schedule.epochs):
                started = time.perf_counter()
                self._choose_examples(epoch)
                self.learner.train()
                if epoch >= (1 - self.schedule.frozen_share) * self.schedule.epochs:
                    _freeze_norms(self.learner)
                seen = []
                for step, batch in enumerate(self._batches(epoch, steps), epoch * steps):
                    seen.append(self._step(batch, _rate(step, self.schedule.epochs * steps)))
                    advance(1)
                trained = {name: float(self.fabric.all_reduce(mean)) for name, mean in means(seen).items()}  # type: ignore[arg-type]
                if not math.isfinite(trained["loss"]):
                    raise EdgecountError("training diverged; try a lower --learning-rate in a new --out")
                if leader:
                    row = {"epoch": epoch + 1} | {f"train_{name}": value for name, value in trained.items()}
                    row |= self._validate(validation)
                    yield self._finish_epoch(row | {"seconds": time.perf_counter() - started})
                self.fabric.barrier()

    def restore_best(self) -> None:
        """Give the network the weights of the epoch that was chosen."""
        self.learner.network.load_state_dict(self._best)

    @torch.no_grad()
    def score(self, samples: Sequence[Sample]) -> Metrics:
        """Mean metrics on unchanged frames, in fp32."""
        self.learner.eval()
        return self.learner.score(samples)

    @torch.no_grad()
    def _choose_examples(self, epoch: int) -> None:
        self.learner.eval()
        if self.fabric.is_global_zero:
            rng = np.random.default_rng((self.schedule.seed, epoch, 0, 1))
            self._plan = self.learner.plan(epoch, self._plan, rng)
        self._plan = self.fabric.broadcast(self._plan)

    @torch.no_grad()
    def _validate(self, samples: Sequence[Sample]) -> Metrics:
        self.learner.eval()
        return {f"validation_{name}": value for name, value in self.learner.validate(samples).items()}

    def _batches(self, epoch: int, steps: int) -> Iterator[Batch]:
        fabric, size = self.fabric, self.schedule.batch_size
        torch.manual_seed(hash((self.schedule.seed, epoch, fabric.global_rank)))
        loader = DataLoader(
            _Epoch(self.learner, self._plan, (self.schedule.seed, epoch), self.schedule.augment),
            size // fabric.world_size,
            sampler=range(fabric.global_rank, steps * size, fabric.world_size),
            # On a CPU the cores are better spent on the network.
            num_workers=0
            if fabric.device.type == "cpu"
            else min(8, (os.cpu_count() or 1) // fabric.world_size),
        )
        return map(fabric.to_device, loader)

    def _step(self, batch: Batch, rate: float) -> dict[str, Tensor]:
        metrics: dict[str, Tensor] = self._parallel(batch)
        self.learner.zero_grad()
        self.fabric.backward(metrics["loss"].mean())
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate
            optimizer.step()
        return {name: values.detach() for name, values in metrics.items()}

    def _finish_epoch(self, row: Metrics) -> bool:
        best = self.schedule.keep_last or all(
            row["validation_loss"] < earlier["validation_loss"] for earlier in self.history
        )
        if best:
            self._best = {
                name: t.to("cpu", copy=True) for name, t in self.learner.network.state_dict().items()
            }
        self.history.append(row)
        state = {
            "history": self.history,
            "best": self._best,
            "plan": self._plan,
            "learner": self.learner.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
        }
        save_state(self.out, self.identity, state)
        report.log_epoch(self.history, self.schedule.epochs, self.out)
        return best

    def _resume(self) -> None:
        if not (state := read_state(self.out, self.identity)):
            return
        self.history, self._best = state["history"], state["best"]
        self._plan = state.get("plan", [])
        self.learner.load_state_dict(state["learner"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)


class _Epoch(Dataset[Batch]):
    """Each example depends only on the seed, the epoch and its index, so a resumed run repeats exactly."""

    def __init__(self, learner: Learner, plan: list[int], seed: tuple[int, int], strength: float) -> None:
        self._learner, self._seed, self._strength = learner, seed, strength
        self._numbers = np.random.default_rng(seed).permutation(plan).tolist()

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng((*self._seed, index + 1))
        return self._learner.example(self._numbers[index % len(self._numbers)], rng, self._strength)


def has_bf16() -> bool:
    """Whether the GPU, or else the CPU, has it natively. Emulated, it is slower than fp32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(False))
    return bool({"avx512_bf16", "amx_bf16"} & Cpu.detect().features)


def _launch() -> Fabric:
    """One process, or this one's place among those that torchrun started."""
    local, world = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), int(os.environ.get("WORLD_SIZE", 1))
    cuda = torch.cuda.is_available()
    cv2.setNumThreads(1)
    fabric = Fabric(
        accelerator="cuda" if cuda else "cpu",
        strategy="ddp" if world > 1 else "auto",
        devices=local,
        num_nodes=world // local,
        precision="bf16-mixed" if has_bf16() else "32-true",
    )
    fabric.launch()
    return fabric


def _freeze_norms(learner: Learner) -> None:
    for module in learner.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def _rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a straight fall to zero over the last 70%."""
    return min((step + 1) / min(40, steps), 1, (1 - step / steps) / 0.7)
