"""A site's `[history]` table."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from edgecount_runtime.settings import Table


class History(Table):
    enabled: bool = True
    file: Path | None = None
    keep_days: Annotated[int, Meta(ge=1, le=36_500)] = 400

    def path(self, site_file: Path | None) -> Path:
        if self.file:
            return self.file
        name = f"{site_file.stem}.history.sqlite" if site_file else "history.sqlite"
        if service_folders := os.environ.get("STATE_DIRECTORY"):  # as systemd sets it
            return Path(service_folders.partition(":")[0], name)
        if site_file:
            return site_file.with_name(name)
        return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "edgecount", name)
