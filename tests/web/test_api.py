import csv
import json
import re
import tomllib

import cv2
import numpy as np
import pytest

from edgecount_runtime.live.web import history_routes
from http_support import get, put
from page_support import CAMERA, HISTORY, SITE, record_a_day, serving
from support import ROOT, records

TRIANGLE = [[0, 0], [1, 0], [0, 1]]
MONDAY = "2025-06-02"


@pytest.fixture
def served():
    with serving() as page:
        yield page


def save(served, layout):
    return put(
        f"{served.url}layouts/0.json",
        {"revision": served.json("layouts/0.json")["revision"], "layout": layout},
    )


def test_each_documented_route_answers(served):
    served.send()
    routes = re.findall(r"^\| `GET /(\S*)`", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert len(routes) >= 12
    for route in routes:
        status, body = get(served.url + route.replace("N", "0"))
        assert (route, status, b"hunter2" in body, b"rtsp:" in body) == (route, 200, False, False)


def test_a_line_raises_the_rate_for_as_long_as_it_is_there(served):
    for lines, rate in ([{"name": "gate", "points": [[0, 0], [1, 1]]}], 7), ([], 2):
        assert save(served, {"line": lines})[0] == 200
        assert served.json("state.json")["cameras"][0]["wanted_rate"] == rate


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"source": "clip.mp4"}, "unknown key `source`"),
        ({"zone": [{"name": "a", "ca_file": "a.pem"}]}, "zone 1: unknown key `ca_file`"),
        ({"zone": [{"name": "a"}, {"name": "a"}]}, "the name 'a' is used 2 times"),
        ({"zone": [{"name": "a", "polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "zone 1, polygon: crosses"),
        ({"ignore": [[[0, 0], [2, 0], [0, 1]]]}, "ignore: corners are fractions"),
        ({"line": [{"name": "gate", "points": [[0, 0], [1, 1]]}]}, "rate: must be at least 1"),
        ({"zone": [{"name": "\ud800"}]}, ""),
    ],
)
def test_a_wrong_layout_changes_nothing(layout, cause):
    with serving(f"{CAMERA}rate = 0.5") as served:
        before = SITE.read_text(), served.json("layouts/0.json")
        status, answer = save(served, layout)
        assert (status, cause in answer["error"]) == (400, True), answer
        assert (SITE.read_text(), served.json("layouts/0.json")) == before


def test_an_edit_made_meanwhile_is_never_overwritten(served):
    url, mine = f"{served.url}layouts/0.json", {"zone": [{"name": "mine"}]}
    revision = served.json("layouts/0.json")["revision"]
    SITE.write_text(edited := SITE.read_text() + '[[camera.zone]]\nname = "by hand"\n')
    assert (put(url, {"revision": revision, "layout": mine})[0], SITE.read_text()) == (409, edited)
    newest = served.json("layouts/0.json")
    assert (newest["layout"]["zone"][0]["name"], newest["running"]) == ("by hand", False)

    SITE.write_text(SITE.read_text().replace("[web]", "rotate = 180  # later\n[web]"))
    status, answer = put(url, {"revision": newest["revision"], "layout": mine})
    assert (status, answer["running"], "rotate = 180  # later" in SITE.read_text()) == (200, True, True)
    assert put(url, {"revision": newest["revision"], "layout": {}})[0] == 409  # from a second page


def test_a_read_only_file_stays_and_the_layout_is_used_and_offered(served):
    before = SITE.read_text()
    SITE.chmod(0o444)
    _, answer = save(served, {"ignore": [TRIANGLE]})
    assert (answer["unsaved"], answer["running"], SITE.read_text()) == (
        "site.toml: is read-only",
        True,
        before,
    )
    offered = tomllib.loads(get(f"{served.url}layouts/0.toml")[1].decode())
    assert offered == {"camera": [{"name": "door", "ignore": [TRIANGLE]}]}
    SITE.chmod(0o644)
    assert save(served, answer["layout"])[1]["unsaved"] is None
    assert tomllib.loads(SITE.read_text())["camera"][0]["ignore"] == [TRIANGLE]


def test_the_history_is_what_the_command_gives_for_these_cameras(served, cli):
    record_a_day(MONDAY)
    printed = cli("history", "--config", SITE, "--from", MONDAY, "--to", MONDAY, "--format", "jsonl").stdout
    rows = served.json(f"history.json?from={MONDAY}&to={MONDAY}")
    assert rows == [row for row in records(printed) if row["camera"] == "door"] != []
    table = get(f"{served.url}history.csv?from={MONDAY}&to={MONDAY}&every=all&kind=line&name=gate")[1]
    (row,) = csv.DictReader(table.decode("utf-8-sig").splitlines())
    assert (row["start"], row["in"], row["out"]) == (f"{MONDAY}T00:00:00+05:45", "120", "60")
    assert [event["time"] for event in served.json(f"events.json?from={MONDAY}")] == [
        f"{MONDAY}T10:30:05+05:45"
    ]


def test_a_usual_week_averages_only_what_was_counted(served):
    record_a_day(MONDAY), record_a_day("2025-06-16")
    hall, gate = served.json("week.json?from=2025-06-01&to=2025-06-30")
    for grid, value in (hall["mean"], 4), (gate["in"], 60), (gate["out"], 30):
        assert grid == [[None] * 9 + [value] * 2 + [None] * 13, *[[None] * 24] * 6]


def test_a_wrong_question_or_a_damaged_history_gets_a_sentence(served, monkeypatch):
    record_a_day(MONDAY)
    monkeypatch.setattr(history_routes, "MAX_ROWS", 100)
    for path, status, cause in (
        ("history.json?every=5s", 400, "every: must be"),
        ("events.json?from=soon", 400, "from: 'soon' is not like"),
        (f"history.csv?from={MONDAY}&every=1m", 400, "more than 100 rows"),
        ("pictures/0.jpg?width=0", 400, "width: must be"),
        ("heat/0.jpg", 404, "no picture"),
        ("trails/1.json", 404, "no such camera"),
    ):
        found, body = get(served.url + path)
        assert (found, cause in json.loads(body)["error"]) == (status, True), body
    assert (
        served.json("history.json?camera=other") == served.json("week.json?to=2020-01-01&camera=other") == []
    )
    HISTORY.write_text("x" * 5000)
    assert (get(f"{served.url}week.json")[0], get(f"{served.url}state.json")[0]) == (503, 200)


def test_the_heat_map_is_coloured_where_people_were_and_not_elsewhere(served):
    served.send(count=3)
    served.send(count=0)
    heat = cv2.imdecode(np.frombuffer(get(f"{served.url}heat/0.jpg?width=96")[1], np.uint8), cv2.IMREAD_COLOR)
    colourful = np.ptp(heat, axis=2) > 30
    assert (heat.shape, colourful[10, 14], colourful[32:].any(), colourful[:, 40:].any()) == (
        (64, 96, 3),
        1,
        0,
        0,
    )
