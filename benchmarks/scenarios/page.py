"""`python -m scenarios.page VIDEO`: the CPU time that an open page takes from counting. It needs Chromium."""

import itertools
import shutil
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

import edgecount
from edgecount_bench.report.markdown import Cells
from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.live.camera_meter import CameraMeter
from edgecount_runtime.live.site import TRACKING_RATE, Camera, Site, Web
from edgecount_runtime.live.site_editor import SiteEditor
from edgecount_runtime.live.web.page import Page
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.video import read_video
from edgecount_runtime.outputs.output import Reading
from scenarios.reporting import report

CAMERAS, FRAMES = 4, 30
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]


@click.command()
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seconds", default=20, show_default=True, help="For each view.")
def main(video: Path, seconds: int) -> None:
    """The readings are made first and then replayed, so that counting's own time blurs nothing."""
    model = edgecount.load(threads=1)
    zones = [Zone("all"), Zone("left", ((0, 0), (0.5, 0), (0.5, 1), (0, 1)))]
    cameras = [Camera(str(number), Address("/dev/video0"), zones=zones) for number in range(CAMERAS)]
    frames = [current.frame for current in itertools.islice(read_video(video, 1), FRAMES)]
    meter = CameraMeter(cameras[0], model)
    readings = [meter.read(frame, number, number / TRACKING_RATE) for number, frame in enumerate(frames)]
    start = time.process_time()
    for frame in frames:
        model(frame)
    frame_seconds = (time.process_time() - start) / len(frames)

    editor, costs = SiteEditor(None, cameras, model.card, Camera.redraw), {}
    with (
        closing(Page(Site(cameras, web=Web(port=0)), model.card, editor, None, bytes)) as page,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        threading.Thread(target=_replay, args=[page, cameras, readings], daemon=True).start()
        tab = browser.new_page(viewport={"width": 2560, "height": 1440})  # every picture is in view
        for view in "closed", "live", "setup":
            tab.goto("about:blank" if view == "closed" else f"{page.server.url}#{view}")
            tab.wait_for_timeout(3000)
            start, began = time.process_time(), time.monotonic()
            tab.wait_for_timeout(1000 * seconds)
            costs[view] = (time.process_time() - start) / (time.monotonic() - began)
    closed = costs.pop("closed")
    rows: list[Cells] = [
        {
            "view": view,
            "% of one core": 100 * (cost - closed),
            "frames a second": (cost - closed) / frame_seconds,
        }
        for view, cost in costs.items()
    ]
    facts = [f"{CAMERAS} cameras of {video.name}", f"Counting a whole frame: {1000 * frame_seconds:.1f} ms"]
    click.echo(report("The CPU time of an open page", rows, facts=facts), nl=False)


def _replay(page: Page, cameras: list[Camera], readings: list[Reading]) -> None:
    for number, reading in enumerate(itertools.cycle(readings)):
        now = replace(reading, frame=number, time=number / TRACKING_RATE, timestamp=time.time())
        for camera in cameras:
            page.send(replace(now, camera=camera.name))
        time.sleep(1 / TRACKING_RATE)


if __name__ == "__main__":
    main()
