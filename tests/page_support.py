"""The page of `watch` with no camera and no model: a test sends it the readings."""

import json
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.tally import Series, Tally
from edgecount_runtime.analytics.zones import ZoneReading
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.live.camera_meter import blank_reading
from edgecount_runtime.live.site import Camera, read_site
from edgecount_runtime.live.site_editor import SiteEditor
from edgecount_runtime.live.web.page import Page
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.history.store import open_store
from edgecount_runtime.results import DensityResult
from http_support import get

SITE, HISTORY = Path("site.toml"), Path("site.history.sqlite")
ZONE = "Asia/Kathmandu"
CAMERA = '[[camera]]\nname = "door"\nsource = "rtsp://viewer:hunter2@127.0.0.1:1/"\n'
_RULE = Scales(192, 128, 8, 8, 1024, 8, largest_head=64, small_head=2, threshold=0.4, crowded=9)
CARD = Card(name="heads", task="density", input=_RULE)


class Served:
    def __init__(self, page, cameras):
        self.page, self.cameras, self.url, self._frames = page, cameras, page.server.url, 0

    def json(self, path):
        status, body = get(self.url + path)
        assert status == 200, body
        return json.loads(body)

    def send(self, count=3, level="low", age=0, **more):
        """A reading for each camera, with all its people in the top left corner."""
        density, self._frames = np.zeros((16, 24), np.float32), self._frames + 1
        density[2, 3] = count
        for camera in self.cameras:
            reading = replace(
                blank_reading(camera, "ok"),
                timestamp=time.time() - age,
                frame=self._frames,
                picture=np.full((128, 192, 3), 90, np.uint8),
                result=DensityResult(count, level, density),
                zones={zone.name: ZoneReading(level, count) for zone in camera.zones},
            )
            self.page.send(replace(reading, **more))


@contextmanager
def serving(text=CAMERA, web=""):
    SITE.write_text(f'time_zone = "{ZONE}"\n{text}\n[web]\nport = 0\n{web}\n')
    site = read_site(SITE)
    editor = SiteEditor(SITE, site.cameras, CARD, Camera.redraw)
    with open_store(HISTORY, create=True, zone=ZONE):
        names = {camera.name: camera.name for camera in site.cameras}
    with (
        closing(Recorder(HISTORY, 400, ZONE, names)) as history,
        closing(Page(site, CARD, editor, history, bytes)) as page,
    ):
        yield Served(page, site.cameras)


def record_a_day(day):
    """From 09:00 to 11:00 by the site's clock: 4 people, but 17 at 10:30; 60 in and 30 out an hour."""
    nine, tallies = int(datetime.fromisoformat(f"{day}T09:00+05:45").timestamp()), {}
    for number in range(120):
        start, peak = nine + 60 * number, 17 if number == 90 else 4
        tallies[start, Series("door", "zone", "hall")] = Tally(60, 240, peak, start + 5)
        tallies[start, Series("door", "line", "gate")] = Tally(60, entered=1, exited=2 * (number % 4 == 0))
        tallies[start, Series("another camera", "zone", "all")] = Tally(60, 60, 1, start)
    with open_store(HISTORY, create=True, zone=ZONE) as store:
        store.add(tallies, [Event("alert", "door", "hall", "ok", 17, nine + 5405)], ZONE)
