import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from edgecount import InputError
from edgecount.data import open_data, overview
from edgecount.data.samples import DataSet, Sample, hold_out
from edgecount.registry import MODELS
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card, TrainingSet
from support import write_dotted_frames, write_level_folders


def test_beijing_brt(data):
    brt = open_data(data / "beijing_brt")
    assert (brt.name, len(brt.train), len(brt.test)) == ("Beijing BRT", 720, 560)
    assert np.bincount([sample.level((10, 20)) for sample in brt.test]).tolist() == [252, 208, 100]


def test_mall_counts_match_its_own_count_table(data):
    mall = open_data(data / "samples/mall")
    counts = scipy.io.loadmat(data / "samples/mall/mall_gt.mat")["count"].ravel()
    assert [len(sample.label) for sample in mall.train] == counts[:4].tolist()
    assert [len(sample.label) for sample in mall.test] == counts[800:802].tolist()
    assert np.bincount(np.digitize(counts[:800], mall.thresholds)) == pytest.approx([800 / 3] * 3, rel=0.2)


def test_pets_is_split_by_time_with_heads_near_the_top_of_boxes(data):
    pets = open_data(data / "samples/pets2009")
    assert [sample.path.stem for sample in pets.train] == ["frame_0000", "frame_0100"]
    assert [sample.path.stem for sample in pets.test] == ["frame_0220"]
    assert len(pets.train[0].label) == 5
    assert pets.train[0].label[0] == pytest.approx([630.1, 268.6], abs=0.1)


def test_level_folders_in_any_case_and_under_splits(tmp_path):
    write_level_folders(tmp_path / "flat", 2, ("Low", "MEDIUM", "high"))
    assert sorted(sample.label for sample in open_data(tmp_path / "flat").train) == [0, 0, 1, 1, 2, 2]
    for split, each in ("Train", 3), ("val", 1), ("test", 2):
        write_level_folders(tmp_path / "split" / split, each)
    found = open_data(tmp_path / "split")
    assert [len(part) for part in (found.train, found.validation, found.test)] == [9, 3, 6]


def test_a_copy_of_a_held_out_frame_is_not_trained_on(tmp_path):
    for split, each in ("train", 4), ("val", 1), ("test", 2):  # each split starts with the same pictures
        write_level_folders(tmp_path / split, each)
    assert {sample.path.stem for sample in open_data(tmp_path).split("train")} == {"2", "3"}


def trained_on(data_set):
    return msgspec.structs.replace(MODELS["mcnet"].card, training_sets=(data_set.for_card(),))


def names(samples):
    return sorted(f"{sample.path.parent.name}/{sample.path.name}" for sample in samples)


def test_learnt_frames_are_known_by_their_content(tmp_path):
    door = open_data(write_level_folders(tmp_path / "door", 8))
    card, held = trained_on(door), names(door.split("validation"))
    gate = (tmp_path / "door").rename("gate")
    choice = open_data(gate).frames_to_score(card)
    assert (choice.split, names(choice.samples), choice.learnt) == ("validation", held, 21)

    (gate / "low/0.png").rename(gate / "low/renamed.png")
    cv2.imwrite("gate/low/new.png", generated_frame(99, 96, 64))
    assert names(open_data(gate).frames_to_score(card).samples) == sorted([*held, "low/new.png"])
    assert len(open_data(gate).frames_to_score(card, "all").samples) == 25

    namesake = open_data(write_dotted_frames(tmp_path / "door", 3))
    assert namesake.frames_to_score(card)[1:] == ("all", namesake.train, 0)


def test_a_renamed_set_is_scored_on_the_fold_that_was_left_out(tmp_path):
    fold = open_data(write_level_folders(tmp_path / "door", 10)).fold(2)
    card = trained_on(fold)
    choice = open_data((tmp_path / "door").rename("gate")).frames_to_score(card)
    assert (choice.data.title, choice.split, names(choice.samples)) == (
        "gate fold 2",
        "test",
        names(fold.test),
    )


def test_a_folder_of_only_learnt_frames_is_not_scored_unasked(tmp_path):
    door = open_data(write_level_folders(tmp_path / "door"))
    with pytest.raises(InputError, match="has learnt every frame"):
        door.frames_to_score(trained_on(replace(door, holds_out=False)))


def test_an_old_card_knows_its_folder_by_name_and_size(tmp_path):
    door = open_data(write_level_folders(tmp_path / "door"))
    card = Card(name="old", task="level", input=MODELS["mcnet"].card.input, trained_on=("door, 9 frames",))
    assert door.frames_to_score(card)[1:3] == ("validation", door.split("validation"))


def test_what_was_read_is_shown(tmp_path, caplog):
    caplog.set_level("INFO", overview.log.name)
    dots = open_data(write_dotted_frames(tmp_path / "dots", 3))
    overview.show([dots], Path("out"))
    assert "read dots: 3 frames, 12 marked, 2 to 6 a frame, 0 frames empty" in caplog.text
    sheet = cv2.imread("out/labels.jpg")
    for column, sample in enumerate(dots.train):
        for x, y in (sample.points * overview.TILE_WIDTH / 64).astype(int):
            assert sheet[y, column * overview.TILE_WIDTH + x].tolist() == pytest.approx([60, 255, 60], abs=60)


def test_a_misspelt_level_is_not_dropped(tmp_path):
    with pytest.raises(InputError, match="meduim"):
        open_data(write_level_folders(tmp_path / "mine", 1, ("low", "meduim", "high")))


def test_a_misnamed_split_is_not_dropped(tmp_path):
    for split in "train", "testing":
        write_level_folders(tmp_path / split, 1)
    with pytest.raises(InputError, match=r"testing.*none of the folders train"):
        open_data(tmp_path)


def test_every_fold_tests_every_level(tmp_path):
    whole = open_data(write_level_folders(tmp_path, 5))
    for number in range(1, 6):
        assert sorted(sample.label for sample in whole.fold(number).test) == [0, 1, 2]


@pytest.mark.parametrize(
    ("image", "label", "key"),
    [("frame/a.jpg", "ground_truth/a.mat", "loc"), ("a.jpg", "a_ann.mat", "annPoints")],
)
def test_a_val_folder_of_matlab_labels_validates(photo, image, label, key):
    for people, split in enumerate(("train", "Val", "test"), 1):
        for name in image, label:
            Path("mine", split, name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, Path("mine", split, image))
        scipy.io.savemat(Path("mine", split, label), {key: np.ones((people, 2))})
    mine = open_data(Path("mine"))
    assert [[one.count for one in part] for part in (mine.train, mine.validation, mine.test)] == [
        [1],
        [2],
        [3],
    ]


def test_bad_labels_name_their_file(photo):
    for folder in "frame", "ground_truth":
        Path("brt/train", folder).mkdir(parents=True)
    photo.rename("brt/train/frame/a.jpg")
    with pytest.raises(InputError, match=r"a\.jpg: has no label file"):
        open_data(Path("brt"))
    label = Path("brt/train/ground_truth/a.mat")
    for variables in {"other": 1}, {"loc": np.ones((2, 3))}, {"loc": [[1, np.nan]]}, {"loc": "text"}:
        scipy.io.savemat(label, variables)
        with pytest.raises(InputError, match=r"a\.mat: "):
            open_data(Path("brt"))
    scipy.io.savemat(label, {"loc": []})
    own = open_data(Path("brt"))
    assert (own.train[0].label.shape, str(own.for_card())) == ((0, 2), "brt, 1 frames")


def test_an_unknown_layout_lists_the_known(photo):
    with pytest.raises(InputError, match="Beijing BRT, ShanghaiTech"):
        open_data(Path())


@given(st.integers(2, 3000))
def test_validation_takes_whole_blocks_of_neighbours(count):
    train, validation = hold_out([Sample(Path(f"{number}.jpg"), number) for number in range(count)])
    held = [sample.label for sample in validation]
    assert sorted(held + [sample.label for sample in train]) == list(range(count))
    assert train
    assert held
    assert abs(len(held) - count / 8) <= 8
    assert np.count_nonzero(np.diff(held) > 1) < 8


def test_shanghaitech_in_both_of_its_spellings(data):
    part_b = open_data(data / "shanghaitech")
    assert (part_b.name, len(part_b.train), len(part_b.test)) == ("ShanghaiTech B", 0, 316)
    labels = data / "shanghaitech/part_B_final/test_data/ground_truth"
    for sample in part_b.test[::40]:
        stated = scipy.io.loadmat(labels / f"GT_{sample.path.stem}.mat", simplify_cells=True)["image_info"]
        assert sample.count == stated["number"]
    part_a = open_data(data / "samples/shanghaitech/part_A/test_data")
    assert (part_a.name, [sample.count for sample in part_a.test]) == ("ShanghaiTech A", [172, 1111, 297])


def test_a_test_photograph_is_not_trained_on(data):
    for split in "train_data", "test_data":
        shutil.copytree(data / "samples/shanghaitech/part_A/test_data", Path("part_A", split))
    Path("part_A/test_data/images").chmod(0o755)
    Path("part_A/test_data/images/IMG_2.jpg").unlink()
    assert [sample.path.name for sample in open_data(Path("part_A")).train] == ["IMG_2.jpg"]


def test_ucf(data, photo):
    crowds = open_data(data / "samples/ucf_cc_50")
    assert (crowds.name, [sample.count for sample in crowds.train]) == ("UCF_CC_50", [4633, 1940])
    for split in "Train", "Test":
        Path("qnrf", split).mkdir(parents=True)
        shutil.copy(data / "samples/ucf_qnrf/img_0001_ann.mat", Path("qnrf", split))
        shutil.copy(photo, Path("qnrf", split, "img_0001.jpg"))
    qnrf = open_data(Path("qnrf"))
    assert (qnrf.name, qnrf.train[0].count, qnrf.test[0].count) == ("UCF-QNRF", 977, 977)


@given(st.integers(5, 200))
def test_each_frame_is_tested_in_one_fold_and_trained_on_in_the_others(count):
    whole = DataSet("set", [Sample(Path(f"{number}.jpg"), number) for number in range(count)])
    folds = [whole.fold(number) for number in range(1, 6)]
    assert [sample for fold in folds for sample in fold.test] == whole.train
    assert all(set(fold.train) == set(whole.train) - set(fold.test) for fold in folds)
    card = msgspec.structs.replace(
        MODELS["ia-dccn"].card, training_sets=(TrainingSet("set", len(folds[3].split("train")), fold=4),)
    )
    assert whole.as_learnt_by(card) == folds[3]
