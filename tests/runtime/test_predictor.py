from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import edgecount
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import PRECISIONS, level_index


def test_a_path_and_its_array_give_one_result(model, photo):
    result = model(photo)
    assert result == model(str(photo)) == model(cv2.imread(str(photo)))
    assert result.level == max(result.scores, key=result.scores.get)
    assert sum(result.scores.values()) == pytest.approx(1, abs=1e-5)


def test_a_pil_image_gives_the_result_of_its_file(model, frame):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = Image.fromarray(frame[..., ::-1])
    deep = Image.fromarray(frame[..., 0].astype(np.uint16) * 16)
    for image in picture, picture.convert("L"), picture.convert("RGBA"), picture.convert("P"), deep:
        image.save("image.png", exif=exif, compress_level=0)
        with Image.open("image.png") as opened:
            assert model(opened) == model("image.png")
    assert model(picture) == model(frame)


def test_views_of_arrays_are_read_as_their_values(model, frame):
    for view in frame[::2, 10:], frame[:, ::-1], frame[..., ::-1], np.asfortranarray(frame), frame[:1, :1]:
        assert model(view) == model(view.copy(order="C"))


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 4), np.uint8),
        np.zeros((3, 9, 9), np.uint8),
        np.zeros((1, 9, 9, 3), np.uint8),
        np.zeros((0, 9, 3), np.uint8),
        np.zeros((9, 9, 3), np.float32),
        np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)),
        None,
        [[1, 2, 3]],
    ],
)
def test_a_wrong_array_is_refused(model, wrong):
    with pytest.raises(edgecount.InputError, match=r"expected|limit"):
        model(wrong)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_threads_get_their_own_results(engine, precision):
    model = edgecount.load("mcnet", engine=engine, precision=precision, threads=2)
    frames = [generated_frame(seed, 300, 400) for seed in range(8)]
    alone = [model(frame) for frame in frames]
    assert len({tuple(result.scores.values()) for result in alone}) > 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model, frames * 6)) == alone * 6


@given(st.integers(0, 100), st.floats(-0.49, 0.49))
def test_levels_follow_the_rounded_count(count, error):
    assert level_index(count + error, (10, 20)) == (count >= 10) + (count >= 20)
