import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edgecount import InputError
from edgecount_runtime.media.images import check_frame, read_image
from edgecount_runtime.media.synthetic import generated_frame
from support import run, tool

NEEDED_SIDE = 227


def pillow_reading(path):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))[..., ::-1]


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "grey.png"),
        ("L", "grey.jpg"),
        ("LA", "grey-alpha.png"),
        ("1", "bilevel.png"),
        ("RGBA", "alpha.png"),
        ("RGBA", "alpha.webp"),
        ("RGBA", "alpha.tif"),
        ("P", "palette.png"),
        ("P", "palette.gif"),
        ("P", "palette.bmp"),
        ("CMYK", "print.jpg"),
        ("CMYK", "print.tif"),
        ("RGB", "UPPER.JPG"),
        ("RGB", "站台 é.png"),
        ("RGB", "not-utf8-\udcff.png"),
    ],
)
def test_every_kind_of_picture_reads_as_pillow_reads_it(frame, mode, name):
    picture = Image.fromarray(frame[..., ::-1]).convert(mode)
    if mode.endswith("A"):
        picture.putalpha(128)
    picture.save(name)
    assert np.abs(read_image(name).frame.astype(int) - pillow_reading(name)).max() <= 2


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_read_as_eight(frame, name, grey):
    wanted = frame[..., [0, 0, 0]] if grey else frame
    cv2.imwrite(name, (frame[..., 0] if grey else frame).astype(np.uint16) * 257)
    assert np.array_equal(read_image(name).frame, wanted)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.ppm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_sixteen_bit_file_read_as_eight(frame, name, bits):
    deep = np.rint(frame * ((2**bits - 1) / 255)).astype(np.uint16)
    deep[0, 0] = 65535  # a stuck pixel
    cv2.imwrite(name, deep)
    assert np.array_equal(read_image(name).frame[1:], frame[1:])


@pytest.mark.parametrize("white", [63, 1023, 4095, 5000])
def test_a_pgm_is_as_bright_as_its_maxval_says(frame, white):
    dim = frame[:40, :60, 0] // 5
    samples = np.rint(dim * (white / 255)).astype(">u2" if white > 255 else "u1")
    Path("dim.pgm").write_bytes(b"P5\n# a comment\n60 40\n%d\n" % white + samples.tobytes())
    assert np.abs(read_image("dim.pgm").frame[..., 0].astype(int) - dim).max() <= 2


def test_floats_are_read_where_their_range_is_clear(frame):
    for white in 1, 255:
        cv2.imwrite("float.tif", (frame[..., 0] * (white / 255)).astype(np.float32))
        assert np.array_equal(read_image("float.tif").frame[..., 0], frame[..., 0])
    cv2.imwrite("float.tif", frame[..., 0].astype(np.float32) / 50 - 2)
    with pytest.raises(InputError, match="unclear range"):
        read_image("float.tif")


@pytest.mark.parametrize("name", ["still.jpg", "still.png"])
def test_a_still_of_squeezed_video_is_unsqueezed(photo, frame, name):
    run(tool("ffmpeg"), "-i", photo, "-vf", "scale=180:640,setsar=2", name, check=True)
    with Image.open(name) as opened:
        assert opened.size == (180, 640)
        assert read_image(name).frame.shape == check_frame(opened).shape == frame.shape
        assert check_frame(opened.resize((360, 640))).shape == frame.shape


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["turned.jpg", "turned.png", "turned.webp", "turned.tif", "turned.avif"])
def test_exif_rotation_is_applied(frame, orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    with Path(name).open("wb") as file:
        Image.fromarray(frame[:96, :64]).save(file, exif=exif)
    with Path(name).open("rb") as file:
        assert np.abs(read_image(name).frame.astype(int) - pillow_reading(file)).max() <= 2


@given(st.integers(1, 2200), st.integers(1, 2200))
def test_a_jpeg_is_decoded_small_but_never_smaller_than_the_network(tmp_path_factory, width, height):
    path = tmp_path_factory.getbasetemp() / "sized.jpg"
    cv2.imwrite(str(path), np.zeros((height, width, 3), np.uint8))
    frame, shrink = read_image(path, NEEDED_SIDE)
    assert frame.shape[:2] == (-(-height // shrink), -(-width // shrink))
    assert min(frame.shape[:2]) >= min(227, width, height)
    assert shrink == 8 or min(width, height) < 2 * shrink * 227


def test_a_small_decode_is_the_large_picture_averaged():
    cv2.imwrite("large.jpg", generated_frame(0, 1920, 1080))
    wanted = cv2.resize(cv2.imread("large.jpg"), (480, 270), interpolation=cv2.INTER_AREA)
    assert np.abs(read_image("large.jpg", NEEDED_SIDE).frame.astype(int) - wanted).mean() < 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".tif", ".gif", ".ppm"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.97])
@pytest.mark.parametrize("needed_side", [None, 64])
def test_a_truncated_file_is_refused(frame, suffix, share, needed_side):
    path = Path(f"cut{suffix}")
    Image.fromarray(frame).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"^cut{suffix}: "):
        read_image(path, needed_side)


@pytest.mark.parametrize("needed_side", [None, 64])
def test_a_jpeg_without_its_middle_is_refused_but_a_grey_one_is_not(photo, needed_side):
    photo.write_bytes(photo.read_bytes()[:9000] + photo.read_bytes()[-500:])
    with pytest.raises(InputError, match="part of the picture is missing"):
        read_image(photo, needed_side)
    cv2.imwrite("grey.jpg", np.full((300, 300, 3), 128, np.uint8))
    assert (read_image("grey.jpg", needed_side).frame == 128).all()


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_the_pixel_limit_is_checked_before_decoding(side):
    content = bytearray(cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1])
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pytest.raises(InputError, match="past the limit of 120 megapixels"):
        read_image("huge.png")
