"""MCNet's Table IV: SqueezeNet 1.1 with and without IMA, on CIFAR-10 in `train/CLASS/` and `test/CLASS/`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import click
import cv2
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import default_collate

from edgecount.checkpoint import with_costs
from edgecount.data.files import children, images_in
from edgecount.data.samples import Sample, hold_out
from edgecount.models import baselines
from edgecount.models.ima import IMA
from edgecount.training.learner import Batch, Learner, Metrics, TrainingSetup, means
from edgecount.training.schedule import Schedule
from edgecount.training.trainer import Trainer
from edgecount_bench.report.markdown import Cells
from edgecount_export.graph import network_input
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.media.images import read_image
from edgecount_runtime.model.card import Card
from scenarios.reporting import report

SHIFT = 4
AFTER_SECOND_POOLING = 6


class Classifier(Learner):
    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        sample = self.samples[number]
        frame = read_image(sample.path).frame[:, :: rng.choice([1, -1])]
        left, top = rng.integers(2 * SHIFT + 1, size=2)
        padded = cv2.copyMakeBorder(frame, SHIFT, SHIFT, SHIFT, SHIFT, cv2.BORDER_REFLECT)
        return self._tensors(padded[top:, left:][: len(frame), : len(frame)], sample)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.network(network_input(batch[0]) * 4 - 2).float()
        loss = functional.cross_entropy(logits, batch[1], reduction="none")
        return {"loss": loss, "accuracy": logits.argmax(dim=1) == batch[1]}

    def score(self, samples: Sequence[Sample]) -> Metrics:
        examples = [self._tensors(read_image(sample.path).frame, sample) for sample in samples]
        batches = (default_collate(examples[at : at + 256]) for at in range(0, len(examples), 256))
        scores = means([self([part.to(self.device) for part in batch]) for batch in batches])
        return {name: float(mean) for name, mean in scores.items()}

    def _tensors(self, frame: cv2.typing.MatLike, sample: Sample) -> Batch:
        return torch.as_tensor(self.card.input.fit(frame)), torch.as_tensor(sample.label)


@click.command(help=__doc__)
@click.argument("cifar", type=click.Path(exists=True, path_type=Path))
@click.option("--epochs", default=8, show_default=True)
@click.option("--side", default=64, show_default=True, help="The images are enlarged to this.")
@click.option("--out", type=click.Path(path_type=Path), default="runs/cifar", show_default=True)
def main(cifar: Path, epochs: int, side: int, out: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    classes = tuple(children(cifar / "train"))
    train, test = (
        [Sample(path, at) for at, name in enumerate(classes) for path in images_in(cifar / split / name)]
        for split in ("train", "test")
    )
    train, validation = hold_out(train)
    rows: list[Cells] = []
    for name in "plain", "ima":
        torch.manual_seed(0)
        card = Card(name=name, task="level", input=FixedSize(side, side), labels=classes)
        network = baselines.squeezenet(card)
        if name == "ima":
            assert isinstance(network.features, nn.Sequential)
            network.features.insert(AFTER_SECOND_POOLING, IMA(128))
        card = with_costs(card, network.eval())
        schedule = Schedule(epochs, batch_size=128, learning_rate=0.003, seed=0, augment=1, frozen_share=0)
        learner = Classifier(network, TrainingSetup(card, train, from_scratch=True))
        trainer = Trainer(learner, schedule, out / name, {"side": side})
        list(trainer.fit(validation))
        trainer.restore_best()
        accuracy = trainer.score(test)["accuracy"]
        costs = {"M parameters": card.parameters / 1e6, "GMACs": card.macs / 1e9}
        rows.append({"SqueezeNet": name, **costs, "Accuracy": f"{accuracy:.1%}"})
    click.echo(report("IMA on CIFAR-10", rows, facts=[f"Epochs: {epochs}"]), nl=False)


if __name__ == "__main__":
    main()
