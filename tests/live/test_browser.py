"""The page in Chromium."""

import csv
import itertools
import json
import os
import re
import time
import tomllib
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
from flask import Flask
from playwright.sync_api import expect

from browsing import DESKTOP, PHONE, chromium, tab
from edgecount_runtime.analytics.zones import Wait, ZoneReading
from edgecount_runtime.live.camera_meter import blank_reading
from edgecount_runtime.live.site import read_site
from edgecount_runtime.live.web import camera_view
from edgecount_runtime.live.web.server import Server
from live_support import camera_table, film, line_table, page_of, people_at, scene
from page_support import CAMERA, SITE, record_a_day, serving
from scenarios.watch.rig import Service, Watch, free_port, until
from support import run, tool

AWKWARD = '<img src=x onerror="document.title=1">\\站'
TOKEN = "sixteen-letters-or-more"
LOGIN = {"http_credentials": {"username": "anyone", "password": TOKEN}}
screens = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def zone_table(name, polygon):
    return f"[[camera.zone]]\nname = {json.dumps(name)}\npolygon = {polygon}\n"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


class Hand:
    """A mouse or a finger on the editor's picture."""

    def __init__(self, page, screen):
        self._page, self._is_finger = page, "has_touch" in screen
        expect(page.locator("canvas")).to_have_attribute("width", "192")

    def tap(self, *places):
        for place in places:
            (self._page.touchscreen.tap if self._is_finger else self._page.mouse.click)(*self._pixels(place))

    def drag(self, start, end):
        path = np.linspace(self._pixels(start), self._pixels(end), 4).tolist()
        if self._is_finger:
            touch = self._page.context.new_cdp_session(self._page)
            for kind, (x, y) in zip(["touchStart", *["touchMove"] * 3], path, strict=True):
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self._page.mouse.move(*path[0])
            self._page.mouse.down()
            self._page.mouse.move(*path[-1], steps=3)
            self._page.mouse.up()

    def _pixels(self, place):
        self._page.evaluate("scrollTo(0, 0)")
        box = self._page.locator(".picture").bounding_box()
        return box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"]


def is_near(points, wanted):
    return np.shape(points) == np.shape(wanted) and np.allclose(points, wanted, atol=0.01)


@screens
def test_an_installer_draws_a_site_and_it_is_counted_and_saved(browser, screen, watch, mjpeg, finder):
    steps = itertools.count()
    mjpeg.picture = lambda: people_at((30 + abs(next(steps) % 40 - 20), 64), (150, 64))
    running = watch("# our door", camera_table(mjpeg.url, rate=4), model=finder)
    with tab(browser, page_of(running), screen) as page:
        page.get_by_role("link", name="Draw zones and lines").click()
        hand = Hand(page, screen)
        expect(page.locator(".trails path").last).to_have_attribute("d", re.compile(r"M\S+ \S+"))

        button(page, "+ Zone").click()
        hand.tap((0.1, 0.2), (0.4, 0.2), (0.4, 0.8), (0.1, 0.8), (0.1, 0.2))
        hand.drag((0.4, 0.8), (0.45, 0.9))
        hand.drag((0.1, 0.2), (0.3, 0.6))
        button(page, "Undo").click()
        for label, text in ("Name", AWKWARD), ("High from", "1"), ("Floor area", "4"), ("Alert above", "3"):
            page.get_by_label(label).fill(text)
        page.get_by_label("Time how long").check()
        button(page, "+ Line").click()
        hand.tap((0.55, 0.1), (0.55, 0.9))
        button(page, "Swap in and out").click()
        left, right = (page.locator(".line text", has_text=word).bounding_box() for word in ("out", "in"))
        assert left["x"] < right["x"]
        button(page, "+ Ignored area").click()
        hand.drag((0.65, 0.2), (0.95, 0.8))
        button(page, "Save").click()
        expect(page.locator(".outcome")).to_have_text("Saved, and in use.")

        (camera,) = read_site(SITE).cameras
        zone, (line,) = camera.zones[1], camera.lines
        assert is_near(zone.polygon, [(0.1, 0.2), (0.4, 0.2), (0.45, 0.9), (0.1, 0.8)])
        assert (zone.name, zone.thresholds, zone.area, zone.alert_above, zone.waiting) == (
            AWKWARD,
            (1,),
            4,
            3,
            True,
        )
        assert is_near(line.points, [(0.55, 0.9), (0.55, 0.1)])
        assert is_near(camera.ignore, [[(0.65, 0.2), (0.95, 0.2), (0.95, 0.8), (0.65, 0.8)]])
        assert SITE.read_text().startswith("# our door")
        page.get_by_role("link", name="Live").click()
        expect(page.locator(".light")).to_have_text(["1alllowdoor", f"1{AWKWARD}highdoor"])
        assert mjpeg.connections == 1


def test_the_editor_explains_a_refusal_and_loses_no_work_to_another_edit(browser):
    with serving() as served, tab(browser, served.url) as page:
        served.send()
        page.get_by_role("link", name="Set up").click()
        hand = Hand(page, DESKTOP)
        button(page, "+ Zone").click()
        hand.tap((0.1, 0.1), (0.9, 0.9), (0.9, 0.1), (0.1, 0.9))
        page.keyboard.press("Enter")
        button(page, "Save").click()
        expect(page.locator(".outcome")).to_contain_text("Zone 1: its outline crosses itself")
        hand.tap((0.1, 0.9))
        page.keyboard.press("Delete")

        SITE.write_text(SITE.read_text() + line_table("by hand"))
        button(page, "Save").click()
        button(page, "Load the newest").click()
        expect(page.locator(".shapes button")).to_have_text(["all", "by hand"])
        page.keyboard.press("Control+z")
        button(page, "Save").click()
        expect(page.locator(".outcome")).to_have_text("Saved, and in use.")
        assert len(served.cameras[0].zones[1].polygon) == 3


def test_a_recording_is_drawn_on_and_its_site_file_downloaded(browser, keep, counter):
    clip = film([scene(3, 12) for _ in range(30)])
    running = keep(Watch(clip, "--loop", "--port", 0, "--model", counter.path))
    with tab(browser, page_of(running)) as page:
        page.get_by_role("link", name="Set up").click()
        button(page, "+ Zone").click()
        Hand(page, DESKTOP).drag((0.003, 0.003), (0.5, 0.997))
        button(page, "Save").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download as text").click()
        download.value.save_as(saved := Path("elsewhere", download.value.suggested_filename))
    done = keep(Watch("--config", saved, "--model", counter.path))
    assert (done.wait(), done.records[0]["zones"]["Zone 1"]["count"]) == (0, pytest.approx(3, abs=0.1))


@screens
def test_a_manager_finds_yesterdays_peak(browser, screen):
    with serving() as served, tab(browser, served.url, screen, timezone_id="America/Lima") as page:
        yesterday = date.fromisoformat(served.json("state.json")["time"][:10]) - timedelta(1)
        record_a_day(yesterday)
        served.send()
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("status").first).to_contain_text("Nothing was counted")
        button(page, "Yesterday").click()
        expect(page.locator(".tile .figures")).to_have_text(["Peak 17 at 10:30", "120 in 60 out"])
        expect(page.locator(".tile").first).to_be_in_viewport(ratio=1)
        expect(page.locator(".card.zone .chart")).to_contain_text(re.compile("20people.*12:00.*17 at 10:30"))
        bars = page.locator(".card.line .layer.in")
        bars.hover(position={"x": 2, "y": 20})
        expect(page.locator(".card.line output")).to_contain_text("09:00: in 60, out 30")
        expect(page.get_by_text(f"Busiest is {yesterday:%a} 09:00: 4.0 people")).to_be_visible()
        expect(page.locator(".events li")).to_have_text(["10:30:05Alertdoor: 17 people in hall"])
        expect(page.locator(".heat canvas")).to_have_attribute("width", "192")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert sum(int(row["in"] or 0) for row in rows) == 120

        page.get_by_label("First day").fill(str(yesterday - timedelta(90)))
        expect(page.locator(".tile").first).to_contain_text(f"on {yesterday:%a} {yesterday.day}")
        assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]


@screens
def test_all_lights_fit_the_first_screen(browser, screen):
    zones = "".join(f'[[camera.zone]]\nname = "Platform door {number}"\n' for number in range(6))
    with serving("".join(CAMERA.replace("door", name) + zones for name in "abcdefgh")) as served:
        served.send()
        with tab(browser, served.url, screen) as page:
            expect(page.locator(".light .count")).to_have_text(["3"] * 48)
            expect(page.locator(".lights")).to_be_in_viewport(ratio=1)
            expect(page.locator(".light .name").last).to_be_visible()


@screens
def test_each_name_is_readable_on_its_zone(browser, screen):
    polygons = {
        "whole": [[0, 0], [1, 0], [1, 1], [0, 1]],
        "centre": [[0.35, 0.3], [0.65, 0.3], [0.65, 0.65], [0.35, 0.65]],
        "an L": [[0, 0.3], [0.2, 0.3], [0.2, 0.8], [0.65, 0.8], [0.65, 1], [0, 1]],
        "a long name for the zone at the very edge": [[0.8, 0.2], [1, 0.2], [1, 1], [0.8, 1]],
    }
    with serving(CAMERA + "".join(itertools.starmap(zone_table, polygons.items()))) as served:
        served.send()
        with tab(browser, served.url, screen) as page:
            expect(page.locator("canvas")).to_have_attribute("width", "192")
            page.screenshot()  # which waits for the layout
            frame, cells = page.locator(".picture").bounding_box(), np.zeros((100, 100), int)
            size = np.array([frame["width"], frame["height"]])
            for name in polygons:
                box = page.locator(".labels").get_by_text(name, exact=True).bounding_box()
                corner = np.array([box["x"] - frame["x"], box["y"] - frame["y"]]) / size
                far = corner + np.array([box["width"], box["height"]]) / size
                centre = ((corner + far) / 2).tolist()
                on = {
                    key
                    for key, one in polygons.items()
                    if cv2.pointPolygonTest(np.float32(one), centre, False) > 0
                }
                assert (on, corner.min() >= 0, far.max() <= 1) == ({name, "whole"}, True, True)
                (left, top), (right, bottom) = (100 * np.array([corner, far])).astype(int)
                cells[top:bottom, left:right] += 1
            assert cells.max() == 1


def test_it_says_how_old_a_reading_is_why_there_is_none_and_that_the_board_is_slow(browser):
    with serving(CAMERA + line_table(AWKWARD)) as served, tab(browser, served.url) as page:
        expect(page.locator(".trouble")).to_have_text("Connecting to the camera…")
        served.send(
            zones={"all": ZoneReading("high", 21, 1.5, Wait(4, 200), True)}, rate=4.14, overloaded=True
        )
        expect(page.locator(".numbers p")).to_have_text(
            [
                f"{AWKWARD}0 in, 0 out today",
                "all21 people · high · 1.50 per m² · wait 4 s, longest 3 min · alert",
            ]
        )
        expect(page.locator(".notice")).to_contain_text(
            "cannot keep up: door is counted at 4.1 of 7 frames a second"
        )
        served.send(21, "high", age=4)
        expect(page.locator(".light .level")).to_have_text(re.compile(r"high, \d+ s ago"))

        stale = blank_reading(served.cameras[0], "stale")
        served.page.send(replace(stale, timestamp=1_750_000_000))
        served.page.send(replace(stale, status="lost", error=f"{stale.source}: password refused"))
        expect(page.locator(".trouble")).to_have_text("No picture since Sun 15 Jun, 20:51: password refused")
        expect(page.locator(".light")).to_have_text("?allunknowndoor")
        expect(page.locator(".notice")).to_be_hidden()


def test_an_outage_is_a_gap_in_a_trend_with_axes_and_a_selection_stays(browser, monkeypatch):
    with serving() as served:
        for age in *range(60, 40, -1), *range(20, 0, -1):
            with monkeypatch.context() as patch:
                patch.setattr(camera_view, "time", Earlier(age))
                served.send(9)
        with tab(browser, served.url) as page:
            expect(page.locator(".layer.low")).to_have_attribute("d", re.compile("^M[^M]+M[^M]+$"))
            expect(page.locator(".chart")).to_contain_text(re.compile("10people.*1 min.*now"))
            page.locator(".numbers .end").select_text()
            served.send(5)
            expect(page.locator(".light .count")).to_have_text("5")
            assert page.evaluate("getSelection().toString()") == "9 people · low"


class Earlier:
    time = time.time

    def __init__(self, seconds):
        self.monotonic = lambda: time.monotonic() - seconds


def test_a_picture_that_hangs_is_marked_and_asked_for_again(browser):
    with serving() as served, tab(browser, served.url) as page:
        page.route("**/pictures/*", lambda _: None, times=1)
        served.send()
        expect(page.locator("figcaption")).to_contain_text("The picture is late")
        expect(page.locator("figcaption")).to_be_empty()
        expect(page.locator("canvas")).to_have_attribute("width", "192")


def test_a_stop_and_a_new_token_are_told_in_view_on_a_scrolled_phone(browser, keep, mjpeg, counter):
    zones = "".join(f'[[camera.zone]]\nname = "{name}"\n' for name in "abcdef")
    SITE.write_text(f'{camera_table(mjpeg.url)}{zones}[web]\nport = {free_port()}\ntoken.env = "TOKEN"')

    def start(token):
        return keep(Watch("--config", SITE, "--model", counter.path, env=os.environ | {"TOKEN": token}))

    with tab(browser, page_of(first := start(TOKEN)), PHONE, **LOGIN) as page:
        expect(page.locator(".light .count")).to_have_text(["15"] * 6)
        page.locator(".chart").last.scroll_into_view_if_needed()
        assert first.stop() == 0
        expect(page.locator(".notice")).to_contain_text(re.compile(r"No answer .* since \d\d:\d\d:\d\d"))
        expect(page.locator(".notice")).to_be_in_viewport(ratio=1)
        expect(page.locator(".light .count")).to_have_text(["?"] * 6)
        assert page.evaluate("scrollY") > 0
        start(TOKEN.upper())
        expect(page.locator(".notice")).to_contain_text("Sign in again")
        button(page, "Sign in").click()
        expect(page.locator("body")).to_contain_text("the token as the password")


def test_it_works_behind_a_tls_proxy_under_a_sub_path(browser, keep, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    run(tool("openssl"), *request.split(), check=True)
    with serving(web='token.env = "TOKEN"') as served:
        served.send()
        port = free_port()
        folders = "".join(
            f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        Path("nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{}}
            http {{ access_log off; {folders} server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location /site/people/ {{ proxy_pass {served.url}; }}
            }} }}"""
        )
        keep(Service([tool("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], port))
        with tab(
            browser, f"https://127.0.0.1:{port}/site/people/", ignore_https_errors=True, **LOGIN
        ) as page:
            expect(page.locator(".light .count")).to_have_text("3")
            page.get_by_role("link", name="History").click()
            with page.expect_download() as download:
                page.get_by_role("link", name="Download CSV").click()
            assert "start,camera" in download.value.path().read_text()
            page.get_by_role("link", name="Set up").click()
            button(page, "+ Line").click()
            Hand(page, DESKTOP).drag((0.5, 0.9), (0.5, 0.1))
            button(page, "Save").click()
            until(lambda: "line" in tomllib.loads(SITE.read_text())["camera"][0])


def test_another_site_in_the_same_browser_changes_nothing(browser, tmp_path):
    other = Server(Flask("other", static_folder=tmp_path, static_url_path=""))
    Path("other.html").write_text("<title>another site</title>")
    with closing(other), serving() as served, browser.new_page() as page:
        before, revision = SITE.read_text(), served.json("layouts/0.json")["revision"]
        page.goto(f"{other.url}other.html")
        body = json.dumps({"revision": revision, "layout": {"zone": [{"name": "theirs"}]}})
        script = "([url, options]) => fetch(url, options).catch(() => {})"
        for options in {"method": "PUT"}, {"method": "POST", "mode": "no-cors"}:
            options |= {"body": body, "headers": {"Content-Type": "application/json"}}
            page.evaluate(script, [f"{served.url}layouts/0.json", options])
        assert SITE.read_text() == before
