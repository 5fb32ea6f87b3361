"""Counting only what has changed, against counting each frame whole."""

import copy
import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecount
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.cells import Margin
from edgecount_runtime.inference.heads import HEADS, SIZE
from edgecount_runtime.inference.patches import look_at
from edgecount_runtime.inference.recounting import Recounter
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.media.video import VideoFrame, read_video
from edgecount_runtime.pool import PredictorPool
from edgecount_runtime.video_counter import VideoCounter, count_video
from support import records

RULE = Scales(512, 384, 32, 8, 448, 64, largest_head=48, small_head=16, threshold=0.4, crowded=3)
RED = 0, 0, 255


def blurring(pixels):
    """Each cell depends on the cells up to two away, so it is right only if it was shown them."""
    cells = cv2.resize(np.float32(pixels[..., 0]), None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    blurred = cv2.blur(cells, (5, 5))
    return {OUTPUT: blurred[None, None], SIZE: cells[None, None]}


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_patches_give_what_the_whole_frame_gives(seed, count):
    rng = np.random.default_rng(seed)
    frame, wanted = rng.integers(0, 256, (384, 512, 3), np.uint8), np.zeros((48, 64), bool)
    for top, left, height, width in rng.integers((2, 2, 1, 1), (46, 62, 8, 8), (count, 4)):
        wanted[top : min(top + height, 46), left : min(left + width, 62)] = True
    fed = []
    look, cells = look_at(
        lambda one: fed.append(one.size) or blurring(one), frame, RULE, 1, wanted, Margin(2, 3, 2)
    )
    assert cells[wanted].all()
    whole = RULE.look(blurring, frame, 1)
    np.testing.assert_allclose(look.density, whole.density * cells, rtol=1e-5)
    np.testing.assert_allclose(look.log_size[wanted], whole.log_size[wanted], rtol=1e-5)
    assert len(fed) == 1
    assert fed[0] <= frame.size / (1 if count > 2 else 3)


def discs(pixels):
    """A head for each red disc of 5 to 52 pixels, and a trace for one of 3 or 4."""
    density, size = np.zeros((2, len(pixels) // 8, pixels.shape[1] // 8), np.float32)
    is_red = np.uint8(cv2.subtract(pixels[..., 2], pixels[..., 1]) > 100)
    _, _, stats, centres = cv2.connectedComponentsWithStats(is_red)
    for (x, y), side in zip(centres[1:], stats[1:, 2:4].max(axis=1), strict=True):
        if 3 <= side <= 52:
            cell = int(y + 0.5) // 8, int(x + 0.5) // 8
            density[cell], size[cell] = 0.8 if side > 4 else 0.2, np.log(side)
    return {OUTPUT: density[None, None], SIZE: size[None, None]}


def room(shape, *heads):
    frame = np.full((*shape, 3), 70, np.uint8)
    frame[::40], frame[:, ::40] = 170, 170
    for x, y, radius in heads:
        cv2.rectangle(frame, (x - radius, y), (x + radius, y + 8 * radius), (200, 120, 120), cv2.FILLED)
        cv2.circle(frame, (x, y), radius, RED, cv2.FILLED)
    return frame


def recount(frames, network=discs, rule=RULE, rate=7):
    """Each frame's outputs, and the pixels that it fed."""
    recounter = Recounter(rule, full_pass_every=10)
    for number, frame in enumerate(frames):
        plan, fed = recounter.plan(frame, number / rate), []
        seen = recounter.look(lambda one, fed=fed: fed.append(one.size // 3) or network(one), plan)
        yield recounter.join(plan, seen), sum(fed)


@pytest.mark.parametrize("shape", [(384, 512), (540, 960)])
@pytest.mark.parametrize("radius", [3, 9, 20, 60])
def test_someone_who_enters_walks_sits_and_leaves_is_right_in_every_frame(shape, radius):
    """The smallest leaves no trace in a coarser look, and the largest shows only there."""
    seated, walk = (440, 60, 8), [(70 + 9 * step, 200, radius) for step in range(25)]
    heads = [[seated, *walker] for walker in [[]] * 12 + [[one] for one in walk + walk[-1:] * 12] + [[]] * 2]
    frames = [room(shape, *some) for some in heads]
    results = list(recount(frames))
    for some, (outputs, _) in zip(heads, results, strict=True):
        assert outputs[OUTPUT].sum() == len(some)
        found = sorted(outputs[HEADS][:, :2].tolist(), reverse=True)
        np.testing.assert_allclose(found, np.array(some)[:, :2], atol=max(12, radius))
    assert sum(fed for _, fed in results) < results[0][1] * len(frames) / 3


def test_a_head_too_small_for_the_coarser_look_is_followed_where_it_is_always_restless():
    places = [(200 + 12 * (step % 2), 200, 3) for step in range(60)]
    counts = [outputs[OUTPUT].sum() for outputs, _ in recount(room((384, 512), one) for one in places)]
    assert counts == [1] * 60


def test_a_thing_that_looked_like_a_head_among_people_does_not_stay_counted():
    def suggestible(pixels):
        """A green thing is a doubtful head while a real one is in sight."""
        maps, is_green = discs(pixels), pixels[4::8, 4::8, 1] > 240
        maps[OUTPUT][0, 0][is_green], maps[SIZE][0, 0][is_green] = 0.6 * maps[OUTPUT].any(), np.log(8)
        return maps

    frames = [room((384, 512), (260, 200, 9))] + [room((384, 512))] * 24
    for frame in frames:
        frame[200:208, 200:208] = 0, 255, 0
    counts = [outputs[OUTPUT].sum() for outputs, _ in recount(frames, suggestible)]
    assert (counts[0], counts[16:]) == (2, [0] * 9)


def test_someone_who_fades_in_too_slowly_for_any_two_frames_is_counted():
    empty, taken = room((384, 512)), room((384, 512), (200, 200, 9))
    frames = [cv2.addWeighted(taken, share, empty, 1 - share, 0) for share in np.linspace(0, 1, 60)]
    assert [outputs[OUTPUT].sum() for outputs, _ in recount(frames)][::59] == [0, 1]


def test_frames_may_change_their_size_and_reuse_one_array():
    shapes = [(384, 512), (540, 960), (1, 1), (3, 900), (96, 128), (384, 512)]
    frames = [room(shape, *[(60, 50, 4)] * seen) for shape in shapes for seen in (0, 1, 0)]
    for frame, (outputs, _) in zip(frames, recount(frames), strict=True):
        assert outputs[OUTPUT].sum() == RULE.feed(discs, frame)[OUTPUT].sum()
    one = room((96, 128))
    drawn = (cv2.circle(one, (60, 50), radius, RED, cv2.FILLED) if radius else one for radius in (0, 4))
    assert [outputs[OUTPUT].sum() for outputs, _ in recount(drawn)] == [0, 1]


@pytest.fixture(scope="module")
def street(data):
    frames = read_video(data / "cameras/pets_s2l1.mp4", 1)
    return [current.frame for current in itertools.islice(frames, 150)]


@pytest.fixture(scope="module")
def litecount():
    return edgecount.load(threads=1)


@pytest.mark.parametrize(("gain", "sigma"), [(1, 3), (1, 15), (0.4, 6)])
def test_a_still_noisy_scene_costs_only_its_full_passes(street, litecount, gain, sigma):
    rng, scene = np.random.default_rng(0), cv2.resize(street[0], (640, 360)) * np.float32(gain)
    noises = (sigma * rng.standard_normal(scene.shape, np.float32) for _ in range(12))
    frames = (np.clip(scene + noise, 0, 255).astype(np.uint8) for noise in noises)
    fed = [pixels for _, pixels in recount(frames, rule=litecount.card.input, rate=1)]
    assert np.flatnonzero(fed).tolist() == [0, 10]


@pytest.mark.parametrize("size", [(768, 576), (1536, 1152)])
def test_people_the_light_and_the_view_may_change_at_once(street, litecount, size):
    empty, people = np.median(street[::10], axis=0).astype(np.uint8), street[-1]
    moved = np.roll(street[40], (30, 60), (0, 1))
    scenes = (
        [empty] * 9 + [people] * 2 + [empty, people, people // 2, empty // 2, people, moved, moved[:, ::-1]]
    )
    counter = VideoCounter(litecount, 10)
    for number, frame in enumerate(cv2.resize(scene, size) for scene in scenes):
        count = counter(frame, number / 7).count
        if not 0 < number < 9:
            assert count == pytest.approx(litecount(frame).count, abs=1.5 if number else 0)


def test_when_people_have_passed_the_result_is_again_the_full_passes(street, litecount):
    empty, counter = np.median(street[::10], axis=0).astype(np.uint8), VideoCounter(litecount, 10)
    first, between, last = (counter(frame, 0) for frame in (empty, street[-1], empty))
    assert between.count > first.count + 3
    np.testing.assert_array_equal(last.density, first.density)
    np.testing.assert_array_equal(last.faint_rows, first.faint_rows)


@pytest.mark.parametrize("engine", ["onnxruntime", "mnn"])
def test_a_video_gives_the_same_on_any_threads_and_leaves_no_mark_on_a_picture(street, engine):
    frames = [VideoFrame(frame, number, number / 7, 7) for number, frame in enumerate(street[:14])]
    model = edgecount.load(engine=engine, precision="fp32", threads=1)
    picture, counter = model(street[50]), VideoCounter(model, 1.5)
    one_by_one = [counter(current.frame, current.seconds) for current in frames]
    np.testing.assert_array_equal(model(street[50]).density, picture.density)
    pool = PredictorPool(edgecount.load(engine=engine, precision="fp32", threads=5))
    for (_, result), wanted in zip(count_video(pool, frames, 1.5), one_by_one, strict=True):
        np.testing.assert_array_equal(result.density, wanted.density)
        np.testing.assert_array_equal(result.head_rows, wanted.head_rows)


def test_a_frame_that_failed_is_not_taken_for_counted(street, litecount):
    model = copy.copy(litecount)
    counter = VideoCounter(model, 10)
    counter(street[0], 0)
    model.session = None
    with pytest.raises(TypeError):
        counter(street[-1], 1)
    model.session = litecount.session
    assert counter(street[-1], 2).heads == litecount(street[-1]).heads


def test_predict_can_count_every_frame_whole(cli, data, litecount):
    clip, options = data / "cameras/tud_stadtmitte.mp4", ("--rate", 0.5, "--threads", 1, "--format", "jsonl")
    whole = [litecount(current.frame).count for current in read_video(clip, 1, 0.5)]
    given = records(cli("predict", clip, *options, "--full-pass-every", 0).stdout)
    assert [record["count"] for record in given] == pytest.approx(whole, abs=1e-3)
