"""From the options of `bench` to a plan, with its pictures and model files in a folder."""

from pathlib import Path

from edgecount.benchmarking import variants
from edgecount.benchmarking.choices import Choices
from edgecount.registry import DEFAULT_MODEL, MODELS, SHIPPED
from edgecount_bench import published
from edgecount_bench.pictures import DEFAULT_COUNT, Pictures, copy_video
from edgecount_bench.schema import SAMPLED, Plan, Table
from edgecount_runtime.media.sources import expand

MAX_SCORED = 2000

_DEFAULT_MODELS: dict[Table, list[str]] = {
    "speed": [DEFAULT_MODEL],
    # One whose checkpoint lacks its backbone would download that, so it is timed only when it is named.
    "resolutions": [name for name, entry in MODELS.items() if entry.weights != "checkpoint"],
    "networks": list(published.NETWORKS),
}


def make_plan(choices: Choices, table: Table, meter: str, folder: Path) -> tuple[Plan, list[str]]:
    """The plan, and the notes for its report."""
    video = choices.inputs if choices.inputs and _is_video(choices.inputs) else None
    scored = bool(choices.data) and table == "speed" and not choices.emulated
    most = choices.pictures or (MAX_SCORED if scored else DEFAULT_COUNT)
    if choices.data:
        from edgecount.benchmarking.pictures import LabelledPictures  # needs the eval extra

        labelled = LabelledPictures(choices.data, most)
        pictures = labelled.pictures
    else:
        pictures = (
            Pictures.from_images(choices.inputs, most) if choices.inputs and not video else Pictures(most)
        )
    sampled = choices.pictures or SAMPLED
    clips = pictures.write(table, folder, choices.size, sampled)
    if video:
        clips.append(copy_video(video, folder, sampled))

    gathered, notes = _gather_models(choices, table, folder)
    plan = Plan(
        table=table,
        cards={item.card.name: item.card for item in gathered},
        variants=[variant for item in gathered for variant in item.variants],
        clips=clips,
        cores=choices.core_sets(table),
        frames=str(pictures),
        truth={item.card.name: labelled.truth(item.card) for item in gathered if scored},
        seconds=choices.seconds,
        meter=meter,
        save=choices.save,
    )
    for model, labels in plan.truth.items():
        if learnt := labels.count(None):
            notes.append(f"{model} is not scored on {learnt} of the pictures, which it may have learnt.")
    return plan, notes


def _is_video(path: Path) -> bool:
    return path.is_file() and next(expand([str(path)])).is_video


def _gather_models(choices: Choices, table: Table, folder: Path) -> tuple[list[variants.Gathered], list[str]]:
    models, notes = list(dict.fromkeys(choices.models or _DEFAULT_MODELS[table])), []
    missing = [] if choices.models or variants.can_export() else [m for m in models if m not in SHIPPED]
    if missing:
        notes.append(f"Left out: {', '.join(missing)}. Their export needs the train extra, or `--ssh`.")
    gathered = [
        variants.torch_variant(model, "cuda", folder)
        if choices.device == "cuda"
        else variants.exported_variants(model, table, folder)
        for model in models
        if model not in missing
    ]
    if untrained := [item.card.name for item in gathered if not item.card.trained]:
        notes.append(f"Timed with random weights: {', '.join(untrained)}.")
    return gathered, list(dict.fromkeys(notes + [note for item in gathered for note in item.notes]))
