"""A log line when a camera fails or comes back."""

import logging

from edgecount_runtime.outputs.output import Output, Reading

log = logging.getLogger(__name__)


class StatusLog(Output):
    def __init__(self) -> None:
        self._last: dict[str, tuple[str, str | None]] = {}

    def send(self, reading: Reading) -> None:
        name, status, error = reading.camera, reading.status, reading.error
        before = self._last.get(name, ("off", None))
        self._last[name] = status, error
        if status == "off" or (status, error) == before:
            return
        if error and not reading.live:
            log.error("%s", error)
        elif status != "ok":
            log.warning("%s: is %s%s", name, status, f": {error}" if error else "")
        elif before[0] != "off":
            log.info("%s: is back", name)
