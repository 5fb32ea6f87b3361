"""Which outputs a site has. A new one is a file in `outputs/` and a line here."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stderr

from edgecount_runtime.live.site import Site
from edgecount_runtime.live.web.server import Page
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.metrics import Metrics
from edgecount_runtime.outputs.mqtt.publisher import Publisher
from edgecount_runtime.outputs.output import Output
from edgecount_runtime.outputs.printing import PRINTERS
from edgecount_runtime.outputs.status_log import StatusLog
from edgecount_runtime.outputs.writer import NonBlockingWriter


@contextmanager
def open_outputs(
    site: Site, card: Card, text_format: str, on_hang_up: Callable[[], None] | None
) -> Iterator[list[Output]]:
    """`on_hang_up` is called when standard output's pipe closes, as after `| head`."""
    outputs: list[Output] = []
    with ExitStack() as stack:

        def add(output: Output) -> None:
            outputs.append(stack.enter_context(closing(output)))

        logs = stack.enter_context(redirect_stderr(NonBlockingWriter(sys.stderr.fileno(), "standard error")))
        stack.callback(logs.finish)
        if site.mqtt:
            add(Publisher(site.mqtt, site.cameras, card.task))
        if site.web:
            add(metrics := Metrics(outputs))
            add(Page(site.web, site.cameras, metrics.text))
        add(StatusLog())
        # Last, so that whoever reads a record finds the page and the metrics up to date.
        add(
            PRINTERS[text_format](
                NonBlockingWriter(sys.stdout.fileno(), "standard output", on_hang_up), card.name
            )
        )
        yield outputs
