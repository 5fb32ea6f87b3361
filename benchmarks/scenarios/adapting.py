"""What `edgecount adapt` gains, when it adapts on one stretch of a camera and is scored on another."""

import resource
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click
import msgspec

import edgecount
from edgecount.adapting.folder import Folder
from edgecount.adapting.review import in_order
from edgecount.adapting.run import labelled_frames
from edgecount.data import open_data
from edgecount.data.samples import Sample
from edgecount_runtime.files import write_file
from scenarios.reporting import report

CORRECTED = 10


class Measured(msgspec.Struct):
    """Sums over the scored frames."""

    frames: int
    people: int
    shipped: float
    adapted: float
    cpu_seconds: float
    """Of the slowest run."""


class Trial(NamedTuple):
    data: Path
    sets: Path
    work: Path

    def mall(self) -> Measured:
        mall = open_data(self.sets / "mall")
        return self._on_frames("mall", mall.train, mall.test)

    def mall_corrected(self) -> Measured:
        """The data set's labels stand in for the clicks, on the frames that the review shows first."""
        mall, folder = open_data(self.sets / "mall"), Folder(self.work / "mall-corrected")
        if not (self.work / "mall/report.md").exists():
            self.mall()
        shutil.copytree(self.work / "mall", folder.root, dirs_exist_ok=True)
        folder.write_labels({})
        record = folder.read_record()
        assert record
        truth = {sample.frame_id: sample.points for sample in mall.train}
        first = {one.sample.path for one in in_order(labelled_frames(record, folder)[0])[:CORRECTED]}
        folder.write_labels(
            {one.name: truth[one.origin] for one in record.frames if folder.frames / one.name in first}
        )
        return _measure([], folder.root, mall.test)

    def pets(self, name: str) -> Measured:
        return self._on_frames(name, *_halves([open_data(self.sets / name).split("all")]))

    def weather(self) -> Measured:
        """One run for each camera, on the first half of each of its clips."""
        cameras: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
        for sample in open_data(self.sets / "weather").validation:
            cameras[sample.path.name[:4]][sample.path.name.partition("-")[0]].append(sample)
        runs = [self._on_frames(name, *_halves(list(clips.values()))) for name, clips in cameras.items()]
        frames, people, shipped, adapted, seconds = zip(*map(msgspec.structs.astuple, runs), strict=True)
        return Measured(sum(frames), sum(people), sum(shipped), sum(adapted), max(seconds))

    def kiosk(self) -> Measured:
        crowds = open_data(self.data / "shanghaitech/part_B_final").test
        return _measure([self.data / "cameras/kiosk.mp4"], self.work / "kiosk", crowds)

    def _on_frames(self, name: str, unlabelled: list[Sample], scored: list[Sample]) -> Measured:
        return _measure([sample.path for sample in unlabelled], self.work / name, scored)


CASES: dict[str, tuple[str, Callable[[Trial], Measured]]] = {
    "mall": ("Mall", Trial.mall),
    "pets_s1l1": ("PETS2009 S1L1", lambda trial: trial.pets("pets_s1l1")),
    "pets_s2l1": ("PETS2009 S2L1 (guided settings)", lambda trial: trial.pets("pets_s2l1")),
    "weather": ("Six cameras in bad weather", Trial.weather),
    "mall_corrected": (f"Mall, with {CORRECTED} frames corrected", Trial.mall_corrected),
    "kiosk": ("ShanghaiTech B, after adapting on kiosk", Trial.kiosk),
}


def _halves(clips: list[list[Sample]]) -> tuple[list[Sample], list[Sample]]:
    firsts = [sample for clip in clips for sample in clip[: len(clip) // 2]]
    return firsts, [sample for clip in clips for sample in clip[len(clip) // 2 :]]


def _measure(sources: list[Path], out: Path, scored: list[Sample]) -> Measured:
    before = _cpu_seconds()
    subprocess.run([sys.executable, "-m", "edgecount", "adapt", *sources, "--out", out], check=True)
    seconds = _cpu_seconds() - before
    shipped, adapted = (
        sum(abs(model(sample.path).fields()["count"] - sample.count) for sample in scored)
        for model in (edgecount.load(), edgecount.load(out / "exported"))
    )
    return Measured(len(scored), sum(sample.count for sample in scored), shipped, adapted, seconds)


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _row(title: str, measured: Measured) -> dict[str, str | float]:
    frames, people, shipped, adapted, seconds = msgspec.structs.astuple(measured)
    return {
        "camera": title,
        "frames": str(frames),
        "true": people / frames,
        "MAE, shipped": shipped / frames,
        "MAE, adapted": adapted / frames,
        "error %, shipped": 100 * shipped / people,
        "error %, adapted": 100 * adapted / people,
        "CPU minutes": seconds / 60,
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sets", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--case", "names", type=click.Choice(list(CASES)), multiple=True, default=list(CASES))
@click.option("--work", type=click.Path(file_okay=False, path_type=Path), default="runs/adapting")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(data: Path, sets: Path, names: tuple[str, ...], work: Path, out: Path) -> None:
    """DATA is the tests' data, and SETS is what recipes/litecount/prepare.py wrote.

    A case that is finished in --work, with these shipped weights, is not run again.
    """
    weights = edgecount.load().card.weights_id
    trial = Trial(data, sets, work / weights)
    saved = {name: trial.work / f"{name}.json" for name in CASES}
    for name in names:
        if not saved[name].exists():
            write_file(saved[name], msgspec.json.encode(CASES[name][1](trial)))
    rows = [
        _row(CASES[name][0], msgspec.json.decode(path.read_bytes(), type=Measured))
        for name, path in saved.items()
        if path.exists()
    ]
    page = report(
        "litecount before and after `edgecount adapt`",
        rows,
        facts=[
            f"From weights {weights}, with the default options. One run each, on the file that `auto` picks.",
            "Mall adapts on its first 800 frames and is scored on the rest. Each other clip adapts on its "
            "first half and is scored on its second.",
            "The error is the sum of the frames' absolute errors over the sum of their true counts.",
            "The CPU time is of the whole command; for the weather, of the slowest camera. The corrected run "
            "reuses the teacher's heads.",
        ],
    )
    write_file(out, page.encode())
    click.echo(page)


if __name__ == "__main__":
    main()
