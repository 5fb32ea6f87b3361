"""Which outputs a site has. A new one is a file in `outputs/` and a line here."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stderr
from pathlib import Path

from edgecount_runtime.analytics.days import time_zone
from edgecount_runtime.live.camera_state import CameraState
from edgecount_runtime.live.monitor import Monitor
from edgecount_runtime.live.site import Site
from edgecount_runtime.live.site_editor import SiteEditor
from edgecount_runtime.live.web.page import Page
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.drawn_videos import DrawnVideos
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.metrics import Metrics
from edgecount_runtime.outputs.mqtt.publisher import Publisher
from edgecount_runtime.outputs.output import Output
from edgecount_runtime.outputs.printing import PRINTERS
from edgecount_runtime.outputs.status_log import StatusLog
from edgecount_runtime.outputs.summary import SummaryPrinter
from edgecount_runtime.outputs.webhook import WebhookSender
from edgecount_runtime.outputs.writer import NonBlockingWriter


@contextmanager
def open_outputs(
    site: Site, config: Path | None, card: Card, text_format: str, draw: Path | None, monitor: Monitor
) -> Iterator[tuple[list[Output], dict[str, CameraState]]]:
    """The outputs, and the state that each camera starts from.

    With no site file, the monitor is stopped when standard output's pipe closes, as after `| head`.
    """
    outputs: list[Output] = []
    live = [camera for camera in site.cameras if camera.source.is_live]
    recordings = [camera for camera in site.cameras if not camera.source.is_live]
    zone, history = time_zone(site.time_zone), None
    with ExitStack() as stack:

        def add(output: Output) -> None:
            outputs.append(stack.enter_context(closing(output)))

        logs = stack.enter_context(redirect_stderr(NonBlockingWriter(sys.stderr.fileno(), "standard error")))
        stack.callback(logs.finish)
        if site.mqtt:
            add(Publisher(site.mqtt, site.cameras, card.task))
        if site.webhook:
            add(WebhookSender(site.webhook))
        if live and site.history.enabled:
            # With no site file every camera has the same name, and all share one history.
            names = {camera.name: camera.name if config else str(camera.source) for camera in live}
            add(history := Recorder(site.history.path(config), site.history.keep_days, site.time_zone, names))
        if site.web:
            add(metrics := Metrics(outputs))
            add(
                Page(
                    site, card, SiteEditor(config, site.cameras, card, monitor.redraw), history, metrics.text
                )
            )
        if draw:
            add(DrawnVideos(draw, recordings))
        add(StatusLog())
        # Last, so that whoever reads a record finds the page and the metrics up to date.
        results = NonBlockingWriter(sys.stdout.fileno(), "standard output", None if config else monitor.stop)
        add(PRINTERS[text_format](results, card.name))
        if config:
            add(SummaryPrinter(results if text_format == "table" else logs, recordings))
        yield outputs, {camera.name: CameraState(camera, zone, history) for camera in site.cameras}
