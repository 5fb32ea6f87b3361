"""The adapted counter's files. Earlier ones stay until new ones have passed their checks."""

import logging
import tempfile
from pathlib import Path

from edgecount import checkpoint
from edgecount.adapting.folder import Folder
from edgecount.checkpoint import Model
from edgecount_export import exporter
from edgecount_export.frames import read_calibration
from edgecount_runtime.errors import ModelError

log = logging.getLogger(__name__)


def export(model: Model, folder: Folder, *, with_int8: bool) -> int:
    """Write the checkpoint too, and return how many fp32 files failed. A board can do without int8."""
    with tempfile.TemporaryDirectory(prefix=".exporting", dir=folder.root) as scratch:
        draft = Folder(Path(scratch))
        checkpoint.save_checkpoint(draft.checkpoint, *model)
        network, card = checkpoint.load_model(draft.checkpoint)
        calibration = read_calibration(folder.frames, card) if with_int8 else None
        written, failed = [], 0
        for file in exporter.export(network, card, draft.exported, calibration=calibration):
            if isinstance(file, exporter.Failed):
                is_needed = ".int8" not in file.path.suffixes
                level = logging.ERROR if is_needed else logging.WARNING
                log.log(level, "%s not written: %s", folder.exported / file.path.name, file.reason)
                failed += is_needed
            else:
                written.append(file.path)
        if not written:
            raise ModelError(folder.exported, "is left as it was, since no new file passed its check")
        folder.exported.mkdir(exist_ok=True)
        list(exporter.remove_outdated(card, folder.exported))
        for path in written:
            path.replace(folder.exported / path.name)
        draft.checkpoint.replace(folder.checkpoint)
    return failed
