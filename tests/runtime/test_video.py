"""Video files as recorders write them, made by the `ffmpeg` program."""

import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from edgecount import InputError
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.media.video import VideoFrame, read_video, writing_video
from support import records, run, tool

FPS, FRAMES = 7, 70
H264 = [
    "-c:v",
    "libx264",
    "-preset",
    "veryfast",
    "-crf",
    15,
    "-g",
    FPS,
    "-sc_threshold",
    0,
    "-pix_fmt",
    "yuv420p",
]
FRAGMENTS = "frag_keyframe+empty_moov"


def ffmpeg(*arguments):
    done = run(tool("ffmpeg"), "-nostdin", "-y", "-v", "error", *arguments)
    assert done.returncode == 0, done.stderr
    return Path(arguments[-1])


def picture(number):
    """A scene that pans, with the frame's number as bars along its top."""
    frame = np.roll(generated_frame(1, 160, 120), 2 * number, axis=1)
    frame[:16] = 255 * (number >> np.arange(160) // 16 & 1)[:, None]
    return frame


def number_on(frame):
    return int((frame[8, 8::16, 1] > 127) @ (1 << np.arange(10)))


def difference(frame, wanted):
    assert frame.shape == wanted.shape
    return cv2.absdiff(frame, wanted).mean()


def read(path, threads=1):
    """The frames, and the error after them."""
    frames = []
    try:
        frames.extend(read_video(path, threads))
    except InputError as error:
        return frames, str(error)
    return frames, ""


def zero(path, start, length):
    content = bytearray(path.read_bytes())
    start, length = int(start * len(content)), int(length * len(content))
    content[start : start + length] = bytes(length)
    path.write_bytes(content)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    for number in range(FRAMES):
        cv2.imwrite(str(folder / f"{number}.bmp"), picture(number))
    return ffmpeg("-r", FPS, "-i", folder / "%d.bmp", *H264, folder / "clip.mp4")


CONTAINERS = pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", ["-c", "copy", "-movflags", "faststart"]),
        ("fragments.mp4", ["-c", "copy", "-movflags", FRAGMENTS]),
        ("unfinished.mp4", ["-c", "copy", "-movflags", f"{FRAGMENTS}+skip_trailer+default_base_moof"]),
        ("h264.avi", ["-c", "copy"]),
        ("mpeg4.avi", ["-c:v", "mpeg4", "-q", 2, "-g", FPS, "-bf", 2]),
        ("mjpeg.avi", ["-c:v", "mjpeg", "-q", 9]),
        ("a.mkv", ["-c", "copy", "-cluster_time_limit", 500]),
        (
            "sound.mkv",
            [
                "-f",
                "lavfi",
                "-i",
                "sine=d=12:r=8000",
                "-c:v",
                "copy",
                "-c:a",
                "aac",
                "-cluster_time_limit",
                500,
            ],
        ),
        ("a.ts", ["-c", "copy"]),
        ("a.flv", ["-c", "copy"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)


@CONTAINERS
@pytest.mark.parametrize("start", [0.3, 0.55])
def test_a_zeroed_stretch_costs_only_its_frames_and_is_named(clip, name, options, start):
    path = ffmpeg("-i", clip, *options, name)
    whole, error = read(path)
    assert (error, [number_on(one.frame) for one in whole]) == ("", list(range(FRAMES)))
    assert [one.seconds - whole[0].seconds for one in whole] == pytest.approx(
        np.arange(FRAMES) / FPS, abs=0.08
    )

    zero(path, start, 0.12)
    frames, error = read(path)
    sound = {
        number_on(one.frame): one.seconds
        for one in frames
        if number_on(one.frame) < FRAMES and np.array_equal(one.frame, whole[number_on(one.frame)].frame)
    }
    missing = sorted(set(range(FRAMES)) - set(sound))
    assert 0 < len(missing) <= 3 * FPS
    late = {
        number: seconds for number, seconds in sound.items() if abs(seconds - whole[number].seconds) > 0.001
    }
    assert all(
        abs(seconds - whole[number].seconds) < 0.5 and number < missing[-1]
        for number, seconds in late.items()
    )
    assert (np.diff([one.seconds for one in frames]) > 0).all()
    words = error.split()
    assert words[:3] == [f"{name}:", "is", "damaged:"]
    named = [float(words[words.index(word) + 1]) for word in ("from", "to")]
    assert named == pytest.approx([missing[0] / FPS, missing[-1] / FPS], abs=1.2)


@CONTAINERS
def test_a_cut_is_reported_after_the_frames_before_it(clip, name, options):
    path = ffmpeg("-i", clip, *options, name)
    path.write_bytes(path.read_bytes()[: int(0.58 * path.stat().st_size)])
    frames, error = read(path)
    assert len(frames) > FRAMES / 3
    assert "truncated" in error or name == "a.ts"  # which declares no length


@pytest.mark.parametrize(("start", "length"), [(0.02, 0.3), (0.4, 0.3), (0.8, 0.2)])
def test_a_long_zeroed_stretch_of_mpeg_ts(clip, start, length):
    path = ffmpeg("-i", clip, "-c", "copy", "-muxrate", "1M", "padded.ts")
    assert read(path)[1] == ""
    zero(path, start, length)
    frames, error = read(path)
    assert (len(frames) > 0.55 * FRAMES, "is damaged" in error) == (True, True)


@pytest.mark.parametrize("name", ["a.ogv", "a.mpg", "a.wmv", "a.webm"])
def test_other_containers_are_whole(clip, name):
    frames, error = read(ffmpeg("-i", clip, "-r", 25, "-t", 1.5, name))
    assert (error, frames[-1].seconds) == ("", pytest.approx(1.45, abs=0.2))


def test_threads_lose_no_more_of_a_damaged_file(clip):
    path = ffmpeg("-i", clip, "-s", "800x400", "-frames", 35, *H264, "-movflags", "faststart", "large.mp4")
    zero(path, 0.4, 0.15)
    (alone, _), (threaded, error) = read(path), read(path, threads=3)
    assert ([one.seconds for one in threaded], "damaged" in error) == ([one.seconds for one in alone], True)


@pytest.mark.parametrize("name", ["paused.mkv", "paused.ts", "paused.mp4", "paused.avi"])
def test_a_recorder_that_paused_is_not_damage(clip, name):
    pause = ["-vf", "select='not(between(n,20,40))'", "-fps_mode", "vfr"]
    frames, error = read(ffmpeg("-i", clip, *pause, *H264, "-bf", 0, name))
    assert (error, len(frames), frames[20].seconds) == ("", 49, pytest.approx(41 / FPS, abs=0.01))


@pytest.mark.parametrize("codec", ["copy", "mpeg4"])
def test_a_recording_that_starts_between_key_frames_is_not_damage(clip, codec):
    whole = ffmpeg("-i", clip, "-c", codec, "-g", FPS, "-q", 2, "-sc_threshold", 10**9, "whole.mkv")
    path = ffmpeg(
        "-i",
        whole,
        "-c",
        "copy",
        *([] if codec == "copy" else ["-bsf", "dump_extra"]),
        "-ss",
        0.5,
        "-copyinkf",
        "late.ts",
    )
    frames, error = read(path)
    assert (error, number_on(frames[0].frame), number_on(frames[-1].frame)) == ("", FPS, FRAMES - 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ["-vf", "scale=80:120,setsar=2"]),
        ("a.ts", ["-vf", "scale=160:60,setsar=1/2"]),
        ("a.mkv", ["-vf", "scale=80:120,setsar=1", "-aspect", "4:3"]),
    ],
)
def test_squeezed_video_is_shown_unsqueezed(clip, name, options):
    frames, _ = read(ffmpeg("-i", clip, "-frames", 2, *options, *H264, name))
    assert difference(frames[0].frame, picture(0)) < 8


def test_a_containers_aspect_ratio_overrides_the_codecs(clip):
    assert read(ffmpeg("-i", clip, "-c", "copy", "-aspect", "8:3", "a.mkv"))[0][0].frame.shape == (
        120,
        320,
        3,
    )


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)])
def test_a_phones_rotation_is_applied(clip, degrees, mirrored):
    with av.open(clip) as source, av.open("turned.mp4", "w") as turned:
        stream = turned.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees, hflip=mirrored)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                turned.mux(packet)
    wanted = np.rot90(picture(0), degrees // 90)[:, :: -1 if mirrored else 1]
    assert difference(next(read_video("turned.mp4", 1)).frame, wanted.copy()) < 5


def test_joined_parts_keep_their_own_sizes_and_time_runs_on(clip):
    shapes = ["scale=160:120", "scale=80:120,setsar=2", "scale=80:120,setsar=1", "scale=320:180,setsar=1"]
    parts = [ffmpeg("-i", clip, "-frames", 10, "-vf", one, *H264, f"{n}.ts") for n, one in enumerate(shapes)]
    Path("joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames, error = read("joined.ts")
    assert (error, [one.seconds for one in frames]) == ("", pytest.approx(np.arange(40) / FPS, abs=0.01))
    alone = [one.frame for part in parts for one in read(part)[0]]
    assert all(np.array_equal(one.frame, wanted) for one, wanted in zip(frames, alone, strict=True))


def test_a_raw_stream_has_the_rate_that_it_declares(clip):
    frames, error = read(ffmpeg("-i", clip, "-c", "copy", "raw.h264"))
    assert (error, frames[7].seconds) == ("", pytest.approx(1))


def test_files_are_known_by_their_content(cli, clip, photo):
    Path("dump").mkdir()
    shutil.copy(ffmpeg("-i", clip, "-frames", 2, "two.mkv"), "dump/video")
    shutil.copy(photo, "dump/photo")
    Path("dump/README").write_text("Notes. " * 99)
    names = [shutil.copy("two.mkv", "export.dat"), shutil.copy("dump/README", "notes.txt")]
    found = records(cli("predict", "dump", *names, "--model", "mcnet", "--format", "jsonl").stdout)
    assert [(one["source"], one.get("frame")) for one in found[:-1]] == [
        ("dump/photo", None),
        ("dump/video", 0),
        ("dump/video", 1),
        ("export.dat", 0),
        ("export.dat", 1),
    ]
    assert found[-1]["error"].startswith("notes.txt: is not an image or a video")


def test_raw_mjpeg_is_told_from_a_photograph_with_a_preview(cli, clip, photo):
    ffmpeg("-i", clip, "-frames", 6, "-f", "mjpeg", "dump")
    Path("shot").write_bytes(photo.read_bytes() * 2)
    found = records(cli("predict", "dump", "shot", "--model", "mcnet", "--format", "jsonl").stdout)
    assert [one.get("frame") for one in found] == [*range(6), None]
    assert all("level" in one for one in found)


def test_a_rate_thins_a_file_and_its_drawing_keeps_the_times(cli, clip):
    found = records(
        cli("predict", clip, "--model", "mcnet", "--rate", 1, "--format", "jsonl", "--draw", "out").stdout
    )
    assert [(one["frame"], one["time"]) for one in found] == [(FPS * second, second) for second in range(10)]
    assert [one.seconds for one in read_video("out/clip.mp4", 1)] == pytest.approx(range(10))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_images_and_videos_clockwise(cli, model, frame, degrees):
    cv2.imwrite("side.png", np.rot90(frame, degrees // 90))
    ffmpeg("-i", "side.png", "-c:v", "png", "side.avi")
    options = "--model", "mcnet", "--rotate", degrees, "--format", "jsonl", "--draw", "out"
    found = records(cli("predict", "side.png", "side.avi", *options).stdout)
    assert [one["scores"] for one in found] == [pytest.approx(model(frame).scores)] * 2
    assert cv2.imread("out/side.png").shape == frame.shape


def test_a_drawing_is_h264_that_a_browser_plays_in_true_colours():
    red = np.full((91, 161, 3), (40, 40, 220), np.uint8)
    with writing_video(Path("drawn.mp4"), VideoFrame(red, 0, 3, 25)) as add:
        for frame, seconds in (red, 3), (red[:, :46], 3.04), (red, 500):
            add(frame, seconds)
    entries = "-show_entries", "stream=codec_name,pix_fmt,width,height", "-of", "csv=p=0"
    assert run(tool("ffprobe"), *entries, "drawn.mp4").stdout.split() == ["h264,162,92,yuv420p"]
    content = Path("drawn.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    frames, error = read("drawn.mp4")
    assert (error, [one.seconds for one in frames]) == ("", pytest.approx([0, 0.04, 497]))
    assert frames[0].frame[40, 80].tolist() == pytest.approx([40, 40, 220], abs=5)
    assert frames[1].frame[:, :40].max() < 20  # bars, and no stretching
