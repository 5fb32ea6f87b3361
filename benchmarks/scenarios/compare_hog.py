"""The HOG-SVM write-up's comparison: random or hard negatives, linear or RBF, 81 or 144 features."""

import csv
from itertools import product
from pathlib import Path

import click

from edgecount_bench.report.markdown import Cells
from scenarios.reporting import report
from scenarios.training_runs import on_test, trained

BINS, FIRST_NEGATIVES = 9, 2700


@click.command(help=__doc__)
@click.argument("faces", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default="runs/hog", show_default=True)
def main(faces: Path, out: Path) -> None:
    rows: list[Cells] = []
    for cells, kernel in product((3, 4), ("linear", "rbf")):
        settings = f"cells={cells}", f"bins={BINS}", "slopes=no", f"kernel={kernel}", "views=1"
        options = "--data", faces, "--keep-last", *(f"--set={setting}" for setting in settings)
        folder = out / f"{cells}-{kernel}-hard"
        hard = trained("hog-svm", folder, *options, f"--set=random_negatives={FIRST_NEGATIVES}")
        with (folder / "metrics.csv").open() as metrics:
            negatives = list(csv.DictReader(metrics))[-1]["train_negatives"]
        as_many = "--epochs=1", f"--set=random_negatives={negatives}"
        random = trained("hog-svm", out / f"{cells}-{kernel}-random", *options, *as_many)
        rows.append(
            {
                "Features": cells**2 * BINS,
                "SVM": kernel,
                "Negatives": negatives,
                "AP, all random": on_test(random, "ap"),
                "AP, with hard ones": on_test(hard, "ap"),
            }
        )
    click.echo(report("HOG features and SVMs", rows), nl=False)


if __name__ == "__main__":
    main()
