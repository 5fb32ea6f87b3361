import codecs
import os
import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecount_runtime.analytics.lines import Line
from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.live import site_editor
from edgecount_runtime.live.site import Camera, Layout, checked, read_site
from edgecount_runtime.live.site_editor import EditedMeanwhileError, SiteEditor
from edgecount_runtime.live.site_text import with_layout
from edgecount_runtime.media.address import Address
from page_support import CAMERA, CARD, SITE
from support import ROOT

TRIANGLE = (0.0, 0.0), (1.0, 0.0), (0.0, 1.0)
NEW = Layout([Zone("new", TRIANGLE)], [Line("gate", TRIANGLE)], [TRIANGLE])
EXAMPLE = (ROOT / "deploy/site.toml").read_text()
TANGLED = """# one
[[camera]]  # two
name = '''
[[camera.zone]]
'''
ignore = [
    [[0, 0], [0.1, 0], [0, 0.1]],  # three
]
line = [{ name = "inline", points = [[0, 0], [1, 1]] }]  # four
# five
[[ camera . "zone" ]]
name = "a"  # six

[mqtt]
host = "broker"

[camera.password]
env = "SECRET"

# seven
[[camera.zone]]
name = "b"
thresholds = 5  # eight
[[camera]]
name = "second"
# nine"""

names = st.one_of(
    st.sampled_from(["a", "b", "Door A", "all", '"\n[web]\x1b\x7f\\']), st.text(min_size=1, max_size=9)
)
corners = st.sampled_from([TRIANGLE, ((0.00001, 0.5), (1.0, 0.25), (1.0, 1.0))])
zones = st.builds(
    Zone, names, corners, st.sampled_from([None, (5,), (2, 9)]), st.sampled_from([None, 2.5]), st.booleans()
)
layouts = st.builds(
    Layout,
    st.lists(zones, min_size=1, max_size=4, unique_by=lambda zone: zone.name),
    st.lists(st.builds(Line, names, corners), max_size=3, unique_by=lambda line: line.name),
    st.lists(corners, max_size=2),
)


def split(text, number):
    """A camera's layout, and the rest of the site."""
    tables = tomllib.loads(text)
    camera = tables["camera"][number]
    own = {key: camera.pop(key) for key in ("zone", "line", "ignore") if key in camera}
    return checked(own, Layout, SITE), tables


def unordered(layout):
    return [
        sorted(map(msgspec.json.encode, shapes)) for shapes in (layout.zones, layout.lines, layout.ignore)
    ]


@pytest.mark.parametrize("text", [EXAMPLE, TANGLED], ids=["example", "tangled"])
@given(steps=st.lists(layouts, min_size=1, max_size=2), number=st.integers(0, 1))
def test_any_layout_is_written_and_every_comment_and_other_setting_stays(text, steps, number):
    edited = text
    for layout in steps:
        edited = with_layout(edited, number, split(edited, number)[0], layout)
        written, rest = split(edited, number)
        assert (unordered(written), rest) == (unordered(layout), split(text, number)[1])
    assert [comment for comment in re.findall("#.*", text) if comment not in edited] == []


def test_only_what_changed_is_rewritten_and_comments_stay_with_their_tables():
    old, _ = split(EXAMPLE, 0)
    renamed = msgspec.structs.replace(old.zones[0], name="Entrance", area=9.0)
    edited = with_layout(EXAMPLE, 0, old, Layout([old.zones[1], renamed, Zone("new")]))
    last = "[1.0, 1.0], [0.45, 1.0]]\n"
    wanted = EXAMPLE.replace('"Door A"', '"Entrance"').replace("area = 12.5", "area = 9.0")
    assert edited == wanted.replace(last, f'{last}\n[[camera.zone]]\nname = "new"\n')


def save(layout, before_saving=lambda: None):
    (camera,) = read_site(SITE).cameras
    editor = SiteEditor(SITE, [camera], CARD, Camera.redraw)
    _, revision = editor.layout(camera)
    before_saving()
    editor.save(camera, layout, revision)
    assert camera.layout == layout
    return editor.unsaved.get(camera.name)


def test_a_windows_file_behind_a_link_keeps_its_form_its_mode_and_its_secret(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    text = CAMERA.replace(":hunter2", "") + 'password = { env = "SECRET" }'
    (real := Path("real.toml")).write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    real.chmod(0o640)
    SITE.symlink_to(real)
    before = real.read_bytes()
    assert (save(NEW), read_site(SITE).cameras[0].layout) == (None, NEW)
    after = real.read_bytes()
    assert (after.startswith(before), after.count(b"\n"), b"hunter2" in after) == (
        True,
        after.count(b"\r\n"),
        False,
    )
    assert (real.stat().st_mode & 0o777, sorted(os.listdir())) == (0o640, ["real.toml", "site.toml"])  # noqa: PTH208


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{CAMERA}rate = ", "is not valid TOML"),
        (f"{CAMERA}rat = 2", "unknown key `rat`"),
        (CAMERA.replace("door", "gate"), "no longer has this camera"),
        ('camera = [{ name = "door", source = "/dev/video9" }]', "cannot edit"),
    ],
)
def test_a_file_that_is_being_edited_is_left_as_it_is(text, reason):
    SITE.write_text(CAMERA)
    assert reason in save(NEW, lambda: SITE.write_text(text))
    assert SITE.read_text() == text


def test_an_edit_made_while_saving_stays(monkeypatch):
    SITE.write_text(CAMERA)
    monkeypatch.setattr(site_editor.os, "chown", lambda *_: SITE.write_text(f"{CAMERA}# late"))
    with pytest.raises(EditedMeanwhileError):
        save(NEW)
    assert (SITE.read_text(), list(Path().iterdir())) == (f"{CAMERA}# late", [SITE])


def test_with_no_site_file_the_text_is_one_without_the_password():
    camera = Camera("camera", Address("rtsp://viewer:hunter2@127.0.0.1:1/door"), rotate=90)
    editor = SiteEditor(None, [camera], CARD, Camera.redraw)
    editor.save(camera, NEW, editor.layout(camera)[1])
    SITE.write_text(editor.text(camera))
    (again,) = read_site(SITE).cameras
    assert (again.layout, again.rotate, again.source.reveal()) == (NEW, 90, "rtsp://127.0.0.1:1/door")
