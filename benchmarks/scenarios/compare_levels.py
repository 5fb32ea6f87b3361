"""The accuracy columns of MCNet's Tables V and VI: each network from scratch, for the same epochs."""

from pathlib import Path

import click

from scenarios.reporting import report
from scenarios.training_runs import on_test, trained


@click.command(help=__doc__)
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, default=("mcnet", "mcnet-plain"), show_default=True)
@click.option("--epochs", default=20, show_default=True)
@click.option("--out", type=click.Path(path_type=Path), default="runs/levels", show_default=True)
def main(data: tuple[Path, ...], models: tuple[str, ...], epochs: int, out: Path) -> None:
    def accuracy(model: str, root: Path) -> str:
        card = trained(model, out / f"{model}-{root.name}-{epochs}", "--data", root, "--epochs", epochs)
        return f"{on_test(card, 'accuracy'):.1%}"

    rows = [{"Model": model} | {str(root): accuracy(model, root) for root in data} for model in models]
    click.echo(report("Accuracy on levels", rows, facts=[f"Epochs: {epochs}"]), nl=False)


if __name__ == "__main__":
    main()
