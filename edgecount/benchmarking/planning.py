"""From the options of `bench` to a plan, with its pictures and model files in a folder."""

from pathlib import Path

from edgecount.benchmarking import variants
from edgecount.benchmarking.choices import Choices
from edgecount.registry import DEFAULT_MODEL, MODELS, SHIPPED
from edgecount_bench import published
from edgecount_bench.pictures import DEFAULT_COUNT, Pictures, copy_video
from edgecount_bench.schema import ONE_LITTLE, SAMPLED, Foreign, Plan, Table
from edgecount_runtime.hardware.cores import DEFAULT_CORES
from edgecount_runtime.media.sources import expand
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.preferences import LARGE_MACS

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
    if choices.config:
        return _site_plan(choices, choices.config, pictures, video, meter, folder)
    sampled = choices.pictures or SAMPLED
    clips = pictures.write(table, folder, choices.size, sampled)
    if video:
        clips.append(copy_video(video, folder, sampled))

    gathered, notes = _gather_models(choices, table, folder)
    cards = {item.name: item.card for item in gathered if isinstance(item.card, Card)}
    if untrained := [name for name, card in cards.items() if not card.trained]:
        notes.append(f"Timed with random weights: {', '.join(untrained)}.")
    plan = Plan(
        table=table,
        cards=cards,
        foreign={item.name: item.card for item in gathered if isinstance(item.card, Foreign)},
        variants=[variant for item in gathered for variant in item.variants],
        clips=clips,
        cores=choices.core_sets(table),
        frames=str(pictures) if cards else "a generated input of each file's own shape",
        truth={name: labelled.truth(card) for name, card in cards.items() if scored},
        seconds=choices.seconds,
        meter=meter,
        save=choices.save,
    )
    for model, labels in plan.truth.items():
        if learnt := labels.count(None):
            notes.append(f"{model} is not scored on {learnt} of the pictures, which it may have learnt.")
    return plan, notes


def _site_plan(
    choices: Choices, config: Path, pictures: Pictures, video: Path | None, meter: str, folder: Path
) -> tuple[Plan, list[str]]:
    from edgecount.benchmarking.site import SiteFile  # slow to import

    site = SiteFile(config)
    card, own, notes = variants.exported_variants(next(iter(choices.models), site.model), "site", folder)
    assert isinstance(card, Card)
    clips, about_clips = site.write_clips(card, choices, pictures, video, folder)
    # As `watch` does: a core for each camera, but all the big ones for a single camera or a large network.
    apart = len(site.cameras) > 1 and card.macs < LARGE_MACS
    plan = Plan(
        table="site",
        cards={card.name: card},
        variants=own,
        clips=clips,
        cores=["one", ONE_LITTLE] if apart else [DEFAULT_CORES],
        frames=f"each camera's recording, or else {pictures}",
        seconds=choices.seconds,
        meter=meter,
    )
    return plan, notes + about_clips


def _is_video(path: Path) -> bool:
    return path.is_file() and next(expand([str(path)])).is_video


def _gather_models(choices: Choices, table: Table, folder: Path) -> tuple[list[variants.Gathered], list[str]]:
    models, notes = list(dict.fromkeys(choices.models or _DEFAULT_MODELS[table])), []
    missing = [] if choices.models or variants.can_export() else [m for m in models if m not in SHIPPED]
    if missing:
        notes.append(f"Left out: {', '.join(missing)}. Their export needs the train extra, or `--ssh`.")
    gathered = [_gather(model, choices, table, folder) for model in models if model not in missing]
    return gathered, list(dict.fromkeys(notes + [note for item in gathered for note in item.notes]))


def _gather(model: str, choices: Choices, table: Table, folder: Path) -> variants.Gathered:
    if choices.device == "cuda":
        return variants.torch_variant(model, "cuda", folder)
    if variants.is_foreign(model):
        return variants.foreign_variants(Path(model), choices.size, folder)
    return variants.exported_variants(model, table, folder)
