"""Recipes, the teacher's labels, and the crops that are made from them."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgecount.checkpoint import default_model, load_model, read_weights
from edgecount.data import open_data
from edgecount.data.samples import Sample
from edgecount.registry import MODELS
from edgecount.training import labelling, trainer
from edgecount.training.crops import Crop, HeadCropper, ViewCropper, label_maps, picture_of
from edgecount.training.learner import TrainingSetup
from edgecount.training.learners.counter import CounterLearner
from edgecount.training.pool import Pool
from edgecount.training.recipe import open_sets, read_recipe
from edgecount.training.start import start_run
from edgecount_runtime.media.synthetic import generated_frame
from support import ROOT, write_dotted_frames

NOBODY = np.empty((0, 2), np.float32)
EARLIER = ROOT / "checkpoints/litecount-0.3.0.safetensors"
RECIPE = """model = "litecount"
settings = {crop = 64}
schedule = {epochs = 1, batch_size = 4, learning_rate = 0.001, seed = 0, augment = 1, frozen_share = 0}
[[set]]
folder = "dots"
role = "heads"
weight = 3
validation_frames = 1
"""


def write_recipe(**roles):
    write_dotted_frames(Path("dots"), 8)
    more = "".join(f'[[set]]\nfolder = "{folder}"\nrole = "{role}"\n' for folder, role in roles.items())
    Path("recipe.toml").write_text(RECIPE + more)
    return Path("recipe.toml")


def write_images(folder, *frames):
    Path(folder).mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(f"{folder}/{number}.jpg", frame)


def test_a_recipe_trains_and_the_card_records_its_sets(cli, monkeypatch):
    monkeypatch.setattr(trainer, "MIN_EPOCH_EXAMPLES", 8)
    write_images("rooms", generated_frame(50, 96, 64))
    result = cli("train", "--recipe", write_recipe(rooms="empty"), "--data", ".")
    assert result.exit_code == 0, result.stderr
    sets = read_weights(Path(result.stdout.strip()))[1].training_sets
    assert [(one.name, one.frames, one.role, one.weight) for one in sets] == [
        ("dots", 7, "heads", 3),
        ("rooms", 1, "empty", 1),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('role = "heads"', 'role = "hats"', "hats"),
        ("weight = 3", "wieght = 3", "wieght"),
        ("crop = 64", "size = 64", "no setting 'size'"),
        ('"litecount"', '"ia-dccn"', "a recipe trains litecount, teacher, mcnet"),
        ("[[set]]", "[[set]", "line 4"),
    ],
)
def test_a_wrong_recipe_gets_one_line(cli, old, new, cause):
    Path("recipe.toml").write_text(RECIPE.replace(old, new))
    result = cli("train", "--recipe", "recipe.toml", "--data", ".")
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, "recipe.toml: " in line, cause in line) == (1, True, True)


def test_level_models_start_from_the_same_weights(cli, monkeypatch):
    monkeypatch.setattr(trainer, "MIN_EPOCH_EXAMPLES", 8)
    start = MODELS["mcnet-plain"].checkpoint
    write_recipe().write_text(RECIPE.replace("settings = {crop = 64}", f'init = "{start}"'))
    for name in "mcnet", "mcnet-plain":
        result = cli("train", "--recipe", "recipe.toml", "--data", ".", "--model", name)
        assert result.exit_code == 0, result.stderr
        weights, card = read_weights(Path(result.stdout.strip()))
        assert (card.name, card.training_sets[-1].name) == (name, "dots")
        first = "stages.0.0.0.weight"
        assert 0 < (weights[first] - read_weights(start)[0][first]).abs().max() < 0.01


def test_options_that_a_recipe_would_override_are_refused(cli):
    assert cli("train", "--recipe", "recipe.toml", "--data", ".", "--epochs", 2).exit_code == 2


def sets_of_recipe_and_card(name):
    recipe = read_recipe(ROOT / f"recipes/litecount/{name}.toml")
    learnt = [(one.role, one.weight) for one in recipe.sets if one.role not in ("validation", "test")]
    return learnt, [(one.role, one.weight) for one in read_weights(MODELS[name].checkpoint)[1].training_sets]


@pytest.mark.parametrize("name", ["litecount", "teacher", "mcnet"])
def test_the_shipped_card_lists_its_recipes_sets(name):
    learnt, listed = sets_of_recipe_and_card(name)
    assert Counter(learnt) <= Counter(listed)


out_of_order = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="a set that was learnt before keeps its earlier place"
)


@pytest.mark.parametrize("name", [pytest.param("litecount", marks=out_of_order), "teacher", "mcnet"])
def test_the_recipes_sets_come_last_and_in_order(name):
    learnt, listed = sets_of_recipe_and_card(name)
    assert listed[-len(learnt) :] == learnt


def test_near_copies_of_another_sets_test_pictures_do_not_train(data):
    first, second = (cv2.imread(str(sample.path)) for sample in open_data(data / "shanghaitech").test[:2])
    write_images("exam", first)
    write_images("rooms", cv2.resize(first, (416, 416)), first[:, ::-1] // 2, first[8:, 10:], second)
    sets = open_sets(read_recipe(write_recipe(rooms="empty", exam="test")), Path(), Path("labels"), Path())
    assert [sample.path.name for sample in sets[1].train] == ["3.jpg"]


def test_the_teacher_labels_a_near_person_once_and_its_labels_are_kept(data, monkeypatch):
    capture = cv2.VideoCapture(str(data / "cameras/kiosk.mp4"))
    write_images("kiosk", *[capture.read()[1] for _ in range(101)][::100])
    arguments = read_recipe(write_recipe(kiosk="unlabelled")), Path(), Path("labels"), Path()
    kiosk = open_sets(*arguments)[1]
    assert (kiosk.labelled_by, [sample.count for sample in kiosk.train]) == ("model: teacher", [0, 1])
    assert kiosk.train[1].points[0] == pytest.approx((465, 45), abs=25)
    monkeypatch.delattr(labelling, "teacher_heads")
    assert np.array_equal(open_sets(*arguments)[1].train[1].points, kiosk.train[1].points)


def test_the_teachers_checkpoint_leaves_the_backbone_out():
    assert sum(map(torch.numel, read_weights(MODELS["teacher"].checkpoint)[0].values())) < 500_000


def test_a_body_confirms_a_faint_head_and_what_is_doubtful_is_unknown():
    bodies = np.float32([[0, 0, 40, 100], [100, 0, 140, 100]])
    heads = np.float32([[20, 10, 16, 0.2], [22, 70, 10, 0.1], [300, 10, 10, 0.9], [400, 20, 10, 0.3]])
    sample = labelling.with_teacher_heads(Sample(Path(), np.zeros((2, 2)), bodies), heads)
    assert sample.points.tolist() == [[20, 10], [300, 10]]
    assert sample.masses.tolist() == [1, 1]
    assert sample.unknown.tolist() == [[100, 0, 140, 60], [14, 62, 30, 78], [392, 12, 408, 28]]


@given(st.integers(0, 10**6), st.sampled_from([10, 40, math.nan]), st.booleans())
def test_a_crops_labels_lie_on_its_heads(seed, size, for_levels):
    rng, frame = np.random.default_rng(seed), np.zeros((150, 220, 3), np.uint8)
    centre = rng.integers(20, (200, 130))
    cv2.circle(frame, centre.tolist(), 5, (255, 255, 255), cv2.FILLED)
    picture = picture_of(Sample(Path(), np.float32([centre + 0.5]), sizes=np.float32([size])), frame)
    cropper = HeadCropper(256, 8, 48, rng, 1, MODELS["litecount"].card.input)
    if for_levels:
        cropper = ViewCropper(256, 8, math.inf, rng, 1, 40)
    crop = cropper.crop(picture, lambda: picture).mirrored()
    white = cv2.dilate(crop.frame[..., 0], np.ones((33, 33), np.uint8))[4::8, 4::8] > 0
    assert crop.maps[0].sum() == pytest.approx(round(crop.maps[0].sum()), abs=1e-3)
    assert crop.maps[0][~white].sum() < 0.1 * max(1, crop.maps[0].sum())


def test_a_splice_takes_pixels_and_labels_from_the_same_rows():
    top, bottom = (Crop(np.full((32, 32, 3), value, np.uint8), np.full((4, 4, 4), value)) for value in (1, 2))
    frame, maps = top.above(bottom, 3)
    assert frame[:, 0, 0].tolist() == maps[0, :, 0].repeat(8).tolist() == [1] * 24 + [2] * 8


def test_a_picture_that_is_decoded_small_keeps_its_labels_in_place():
    frame = cv2.circle(np.zeros((1080, 1920, 3), np.uint8), (1500, 300), 20, (255, 255, 255), cv2.FILLED)
    write_images("door", frame)
    sample = Sample(Path("door/0.jpg"), np.float32([[1500, 300]]), sizes=np.float32([40]))
    picture = Pool(TrainingSetup(MODELS["mcnet"].card, [sample], True), [1], lambda _: False).picture(0)
    assert (picture.frame[150, 750, 0], picture.heads[0, :3].tolist()) == (255, [750, 150, 20])


def test_heads_past_the_largest_size_are_first_unknown_and_then_nobody():
    sample = Sample(Path(), np.float32([[44, 44], [140, 44], [300, 60]]), sizes=np.float32([20, 60, 100]))
    frame = np.zeros((128, 384, 3), np.uint8)
    people, known, least, most = label_maps(picture_of(sample, frame), 8, 48)
    assert (people.sum(), people[5, 5], known[5, 17], known[7, 37]) == pytest.approx((1, 1, 0, 1))
    assert least[5, 5] == most[5, 5] == pytest.approx(math.log(20))
    known = label_maps(picture_of(replace(sample, complete=False), frame), 8, 48)[1]
    assert (known[5, 5], known[15, 0]) == (1, 0)


def test_sets_share_the_crops_by_their_weights():
    samples = [Sample(Path(), np.zeros((1, 2)), set_name=name) for name in "abbbb"]
    network, card = default_model("litecount")
    learner = CounterLearner(network, TrainingSetup(card, samples, False, {"a": 3, "b": 1}, 160))
    assert np.bincount(learner.plan(0, [], np.random.default_rng(0))).tolist() == [120, 10, 10, 10, 10]


@torch.no_grad()
def test_an_empty_frame_that_fools_it_gets_more_crops(data):
    """A crowd that is labelled as empty stands in for gravel."""
    crowd = max(open_data(data / "shanghaitech").test, key=lambda sample: sample.count)
    cv2.imwrite("plain.png", np.full((256, 256, 3), 99, np.uint8))
    samples = [Sample(path, NOBODY, set_name=path.name) for path in (crowd.path, Path("plain.png"))]
    network, card = default_model("litecount")
    learner, rng = (
        CounterLearner(network, TrainingSetup(card, samples, False, {}, 100)),
        np.random.default_rng(0),
    )
    for _ in range(4):
        learner(torch.utils.data.default_collate([learner.example(number, rng, 0) for number in (0, 1)]))
    plan = learner.plan(1, [], rng)
    assert plan.count(0) > 3 * plan.count(1)


@pytest.mark.parametrize("grow", [False, True])
@torch.no_grad()
def test_an_earlier_network_starts_a_run_unchanged_with_or_without_new_layers(grow):
    images = torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    start = start_run(MODELS["litecount"], [], 0, Path("out"), EARLIER, None, None, grow)
    assert start.card.input.finds_heads == grow
    people = start.network(images)
    torch.testing.assert_close(people[0] if grow else people, load_model(EARLIER).network(images))
