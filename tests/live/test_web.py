import base64
import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from live_support import camera_table, get, halves, line_table, mqtt_table, page_of, people_at, scene
from scenarios.watch.rig import DEADLINE, free_port, until
from support import ROOT, run, tool

AWKWARD = '<img src=x onerror="document.title=1">\\\n站'
TOKEN = "sixteen-letters-or-more"


def samples(page):
    families = text_string_to_metric_families(get(f"{page}metrics")[1].decode())
    return {
        (one.name, *map(one.labels.get, sorted(one.labels))): one.value
        for family in families
        for one in family.samples
    }


def test_metrics_pass_promtool_are_documented_and_never_stale(watch, mjpeg, broker, finder):
    mjpeg.picture = lambda: people_at(*((x, y) for x in (30, 150) for y in (20, 64, 108)))
    zones = halves(AWKWARD) + "waiting = true\nalert_above = 9\nthresholds = [2, 4]\n"
    running = watch(camera_table(mjpeg.url), zones, line_table(), mqtt_table(broker.port), model=finder)
    page = page_of(running)
    running.next(status="ok")
    until(lambda: samples(page)["edgecount_mqtt_connected",])
    until(lambda: samples(page).get(("edgecount_zone_longest_wait_seconds", "door", "right")))
    checked = run(tool("promtool"), "check", "metrics", input=get(f"{page}metrics")[1].decode())
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    found = samples(page)
    assert found["edgecount_zone_people", "door", AWKWARD] == 3
    assert found["edgecount_zone_people_per_square_meter", "door", AWKWARD] == 1.5
    assert found["edgecount_zone_level", "door", "medium", "right"] == 1
    assert found["edgecount_camera_frames_total", "door"] > 0
    documented = re.findall(r"^\| `(edgecount_\w+)", (ROOT / "docs/watching.md").read_text(), re.MULTILINE)
    assert {name for name, *_ in found if not name.startswith("process_")} == set(documented)

    mjpeg.picture = lambda: scene() * 0
    running.next(status="covered")
    found = samples(page)
    assert not [name for name, *_ in found if "people" in name or "wait" in name]
    assert {key[2] for key in found if key[0].endswith(("level", "status")) and found[key]} == {
        "unknown",
        "covered",
    }


def test_without_a_token_only_loopback_names_are_answered(watch, mjpeg):
    page = page_of(watch(camera_table(mjpeg.url)))
    assert page.startswith("http://127.0.0.1:")
    hosts = {"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "rebound.example": 403}
    assert {host: get(f"{page}state.json", Host=host)[0] for host in hosts} == hosts
    assert [get(page + path)[0] for path in ("web.py", "pictures/1.jpg")] == [404, 404]


def test_a_token_guards_every_path(watch, mjpeg):
    running = watch(camera_table(mjpeg.url), web='token.env = "TOKEN"', env=os.environ | {"TOKEN": TOKEN})
    running.next(status="ok")
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    offers = {"": 401, "Bearer é": 401, "Basic !a": 401, f"Bearer {TOKEN}": 200, f"Basic {basic}": 200}
    for path in "", "state.json", "metrics", "pictures/0.jpg":
        assert {offer: get(page_of(running) + path, Authorization=offer)[0] for offer in offers} == offers


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        chromium = playwright.chromium.launch(executable_path=tool("chromium"), args=quiet)
        page = chromium.new_page(http_credentials={"username": "", "password": TOKEN})
        expect.set_options(timeout=1000 * DEADLINE)
        yield page
        chromium.close()


def test_the_page_shows_lines_waits_and_alerts(watch, mjpeg, finder, browser):
    mjpeg.picture = lambda: people_at((30, 60))
    zone = '[[camera.zone]]\nname = "queue"\nwaiting = true\nalert_above = 0\nalert_after = 0'
    browser.goto(page_of(watch(camera_table(mjpeg.url), zone, line_table(AWKWARD), model=finder)))
    expect(browser.locator(".lines p")).to_have_text([f"{AWKWARD}: 0 in, 0 out"])
    expect(browser.locator("li .level")).to_have_text(re.compile(r"low · wait \d+ s, longest \d+ s · alert"))
    expect(browser.locator("polyline")).to_have_attribute("points", "0.5,1 0.5,0")


def test_the_page_in_a_browser(watch, mjpeg, browser):
    cameras = (
        camera_table(mjpeg.url),
        halves(AWKWARD),
        camera_table(f"http://127.0.0.1:{free_port()}/", AWKWARD),
    )
    running = watch(*cameras, web='token.env = "TOKEN"', env=os.environ | {"TOKEN": TOKEN})
    requests, errors = [], []
    browser.on("request", lambda request: requests.append(request.url))
    browser.on("pageerror", lambda error: errors.append(error))
    browser.goto(page := page_of(running))
    expect(browser.locator("li .level")).to_have_text(["medium · 1.50 per m²", "medium", "unknown"])
    expect(browser.locator("li .count")).to_have_text(["3", "12", ""])
    expect(browser.locator("li .name")).to_have_text([AWKWARD, "right", "all"])
    expect(browser.locator("h2")).to_have_text(["door", f"{AWKWARD} lost"])
    expect(browser.locator(".light").first).to_have_css("background-color", "rgb(250, 200, 0)")
    expect(browser.locator("img").first).to_have_js_property("naturalWidth", 192)
    assert (browser.locator("img").count(), browser.locator("polygon").count()) == (2, 3)

    mjpeg.picture = lambda: scene(5, 0)
    expect(browser.locator("li").first.locator("rect[data-level=high]").first).to_be_visible()
    expect(browser.locator("li").first.locator("rect[data-level=medium]").first).to_be_visible()
    running.close()
    expect(browser.locator("li .level")).to_have_text(["unknown"] * 3)
    assert (errors, [url for url in requests if not url.startswith(page)]) == ([], [])
