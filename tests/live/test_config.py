import re
import shutil
from pathlib import Path

import msgspec
import pytest

from edgecount_runtime.live import site as config
from edgecount_runtime.live.site import read_site
from edgecount_runtime.media.address import checked_url, is_live, public_name
from live_support import line_table, write_site
from support import EDGECOUNT, ROOT, run, without, write_video

CAMERA = '[[camera]]\nname = "a"\nsource = "rtsp://viewer@127.0.0.1/x"\n'
ZONE = CAMERA + '[[camera.zone]]\nname = "z"\n'
MQTT = CAMERA + '[mqtt]\nhost = "127.0.0.1"\n'


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "missing key `camera`"),
        ("[[camera]\n", "line 2"),
        (CAMERA + "Rate = 2", "camera 1: unknown key `Rate`"),
        (CAMERA + 'rate = "2"', "camera 1, rate: expected"),
        (CAMERA + "rate = nan", "camera 1, rate: expected"),
        (CAMERA + "rotate = 45", "camera 1, rotate: "),
        (CAMERA + "size = [640, 480]", "camera 1, size: is only for a V4L2 camera"),
        (CAMERA + 'ca_file = "site.toml"', "camera 1, ca_file: is only for"),
        (CAMERA.replace("rtsp", "rtsps") + 'ca_file = "site.toml"', "camera 1, ca_file: cannot be loaded"),
        (CAMERA * 2, "camera: the name 'a' is used 2 times"),
        (CAMERA + CAMERA.replace('"a"', '""'), "camera 2, name: "),
        (CAMERA.replace("rtsp://viewer", "viewer:hunter2"), "camera 1, source: is not"),
        (CAMERA.replace("rtsp://viewer", "ftp://viewer:hunter2"), "camera 1, source: must start"),
        (CAMERA.replace("viewer", "viewer:hunter2/3"), "camera 1, source: has no valid host"),
        (CAMERA.replace("viewer@", "") + 'password.env = "SHORT"', "camera 1, source: needs a user"),
        (CAMERA + 'password = "hunter2"', "camera 1, password: must be {env"),
        (CAMERA + 'password.env = "hunter2"', "camera 1, password: its environment variable"),
        (CAMERA + 'password.file = "gone"', "camera 1, password: its file gone: no such file"),
        (ZONE + "polygon = [[0, 0], [640, 0], [0, 480]]", "camera 1, zone 1, polygon: corners are fractions"),
        (ZONE + "polygon = [[0, 0], [1, 0], [0, 1], [0.9, 1]]", "zone 1, polygon: crosses itself"),
        (ZONE + "polygon = [[0, 0], [0.5, 0.5], [1, 1]]", "zone 1, polygon: crosses itself or has no area"),
        (ZONE + "thresholds = [20, 10]", "zone 1, thresholds: "),
        (ZONE + "thresholds = [0]", "zone 1, thresholds: "),
        (ZONE + "thresholds = [1, 2, 3]", "zone 1, thresholds: "),
        (ZONE + "alert_after = 5", "zone 1, alert_after: needs alert_above"),
        (ZONE + "alert_above = 0", "zone 1, alert_above: needs a model that counts"),
        (ZONE + "waiting = true", "camera 1, zone 1, waiting: needs a model that finds heads"),
        (CAMERA + line_table(), "camera 1, line: needs a model that finds heads"),
        (CAMERA + line_table() * 2, "camera 1, line: the name 'gate' is used 2 times"),
        (CAMERA + "rate = 0.5\n" + line_table(), "camera 1, rate: must be at least 1"),
        (CAMERA + line_table().replace("0.5", "320"), "line 1, points: corners are fractions"),
        (CAMERA + line_table().replace("1]", "0]"), "line 1, points: each must differ"),
        (CAMERA + line_table().replace(", [0.5, 0]", ""), "line 1, points: expected"),
        (CAMERA + "ignore = [[[0, 0], [9, 0], [0, 9]]]", "camera 1, ignore: corners are fractions"),
        (CAMERA + '[webhook]\nurl = "ftp://127.0.0.1/hunter2"', "webhook, url: must start with http"),
        (CAMERA + '[webhook]\nurl = "http://a:hunter2/@127.0.0.1"', "webhook, url: has no valid host"),
        (CAMERA + '[webhook]\nurl.env = "hunter2"', "webhook, url: its environment variable"),
        (CAMERA + "[history]\nkeep_days = 0", "history, keep_days: "),
        ('time_zone = "Europe"\n' + CAMERA, "time_zone: 'Europe' is not a name"),
        (ZONE + "area = 0", "zone 1, area: "),
        (ZONE + "area = 5", "camera 1, zone 1, area: needs a model that counts"),
        (ZONE + '[[camera.zone]]\nname = "z"', "camera 1, zone: the name"),
        ('model = "gone"\n' + CAMERA, "model: gone: "),
        (MQTT.replace('"127.0.0.1"', '"mqtt://127.0.0.1"'), "mqtt, host: "),
        (MQTT.replace('"127.0.0.1"', '"127.0.0.1:1883"'), "mqtt, host: "),
        (MQTT + 'topic = "a/#"', "mqtt, topic: "),
        (MQTT + 'password.env = "SHORT"', "mqtt, password: needs a username"),
        (MQTT + 'ca_file = "ca.pem"', "mqtt, tls: "),
        (MQTT + 'tls = true\nca_file = "site.toml"', "mqtt, ca_file: "),
        (MQTT + "tls = true\nca_file = 3", "mqtt, ca_file: expected"),
        (CAMERA + '[web]\nhost = "0.0.0.0"', "web, token: is needed"),
        (CAMERA + '[web]\ntoken.env = "SHORT"', "web, token: must have"),
        ("a = " + "[" * 9999, "is not valid TOML"),
        ("#" * 2**20 + "\n", "past the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_gets_one_line_that_names_its_key(cli, monkeypatch, text, named):
    monkeypatch.setenv("SHORT", "hunter2")
    site = write_site(text if text.startswith("model") else f'model = "mcnet"\n{text}')
    result = cli("watch", "--config", site)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, line.startswith("error: site.toml: ")) == (1, True)
    assert named in line
    assert "hunter2" not in line


def test_a_windows_file_with_paths_beside_it():
    Path("etc").mkdir()
    write_video("etc/clip.mp4", 1)
    Path("etc/secret").write_bytes(b"\xef\xbb\xbfp@ss/word\r\n")
    text = CAMERA + 'password = {file = "secret"}\n[[camera]]\nname = "站"\nsource = "clip.mp4"'
    Path("etc/site.toml").write_text(text, "utf-8-sig", newline="\r\n")
    site = read_site(Path("etc/site.toml"))
    assert [(camera.name, camera.source.reveal(camera.password)) for camera in site.cameras] == [
        ("a", "rtsp://viewer:p%40ss%2Fword@127.0.0.1/x"),
        ("站", "etc/clip.mp4"),
    ]
    assert (site.web.host, site.mqtt) == ("127.0.0.1", None)


def test_a_live_camera_that_follows_people_takes_more_frames():
    tables = CAMERA, CAMERA + line_table(), ZONE + "waiting = true", CAMERA + "rate = 4\n" + line_table()
    assert [read_site(write_site(table)).cameras[0].rate for table in tables] == [None, 7, 7, 4]


def test_a_site_that_is_printed_or_saved_shows_no_secret(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2-and-sixteen-letters")
    inline = CAMERA.replace('"a"', '"b"').replace("viewer", "viewer:hunter2")
    secret = 'password.env = "SECRET"\n'
    site = read_site(
        write_site(
            inline,
            CAMERA + secret,
            '[mqtt]\nhost = "a"\nusername = "u"\n' + secret,
            '[web]\ntoken.env = "SECRET"',
        )
    )
    saved = msgspec.json.encode(site, enc_hook=str).decode()
    assert ("hunter2" in repr(site) + saved, saved.count('{"env":"SECRET"}')) == (False, 3)


def test_the_example_loads_and_shows_every_key_and_the_true_defaults(monkeypatch):
    for name in "CAMERA_PASSWORD", "MQTT_PASSWORD":
        monkeypatch.setenv(name, "secret")
    site = read_site(Path(shutil.copy(ROOT / "deploy/site.toml", ".")))
    text, manual = Path("site.toml").read_text(), (ROOT / "docs/watching.md").read_text()
    tables = config.Site, config.Camera, config.Zone, config.Line, config.Mqtt, config.Web
    for table in *tables, config.Webhook, config.History:
        for key in (field.encode_name for field in msgspec.structs.fields(table)):
            assert re.search(rf"\b{key}( =|])", text), key
            assert re.search(rf"\b{key}]*`", manual), key
    shown = dict(re.findall(r"# (\w+) = ([\d.]+)", text[: text.index("[[camera.zone]]")]))
    del shown["rate"]  # it depends on the source
    assert {key: getattr(site.cameras[0], key) for key in shown} == {key: float(shown[key]) for key in shown}
    assert shown


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:hunter2@cam:554/live/1", "rtsp://cam:554/live/1"),
        ("RTSP://admin:hun@ter/2#?@cam/1", "RTSP://cam/1"),
        ("rtsp:/admin:hunter2@cam/1", "rtsp:/cam/1"),
        ("http://cam/video.cgi?user=admin&pwd=hunter2", "http://cam/video.cgi"),
        ("http://cam/video.cgi?pwd=my@hunter2", "http://"),
        ("rtsp://cam/user=admin_password=hunter2_channel=1", "rtsp://cam/user"),
        ("photo@2x=3.jpg", "photo@2x=3.jpg"),
    ],
)
def test_a_public_name_has_no_password(source, shown):
    assert public_name(source) == shown


def test_which_sources_are_live():
    assert all(map(is_live, ["/dev/video99", "/dev/v4l/by-id/usb-x", "HTTP://cam", "rtsps://cam"]))
    assert not any(map(is_live, ["video0", "rtsp:clip.mp4", "/dev/shm/clip.mp4", ""]))
    assert checked_url(" RTSP://[::1]:554/A ") == "rtsp://[::1]:554/A"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.mp4", "--config", "b"],
        ["--config", "b", "--rate", 1],
        ["a.mp4", "--rate", "nan"],
        ["/dev/video99", "--draw", "drawn"],
    ],
)
def test_wrong_usage_exits_2(cli, arguments):
    assert cli("watch", *arguments).exit_code == 2


def test_the_missing_extra_is_named(tmp_path):
    done = run(*EDGECOUNT, "watch", "clip.mp4", env=without(tmp_path, "paho", "prometheus_client"))
    (line,) = done.stderr.splitlines()
    assert (done.returncode, 'pip install ".[live]"' in line) == (1, True)
