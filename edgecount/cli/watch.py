import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import cv2
from click.core import ParameterSource

import edgecount
from edgecount.cli.options import FOLDER, PATH, capture_options, loading_options, needs_extra
from edgecount.registry import MODELS
from edgecount_runtime.errors import InputError, ModelError, OptionError
from edgecount_runtime.media.address import Address, public_name

if TYPE_CHECKING:
    from edgecount_runtime.live.site import Site
    from edgecount_runtime.predictor import Predictor


@click.command()
@click.argument("source", required=False)
@click.option("--config", type=PATH, help="A site's cameras, zones and outputs, in TOML.")
@loading_options
@click.option(
    "--format",
    "output",
    type=click.Choice(["table", "jsonl"]),
    default="table",
    help="A line when a light or an alert changes, or a record for each frame.",
)
@capture_options
@click.option(
    "--port", type=click.IntRange(0, 65535), help="For SOURCE's page; 0 takes any.  [default: 8780]"
)
@click.option("--draw", type=FOLDER, help="Write each recording here, with its zones, lines and trails.")
@click.option(
    "--loop", is_flag=True, help="Play recordings at their own speed, again and again, on the page."
)
@click.option("--no-history", is_flag=True, help="Keep no history of the live cameras.")
def watch(
    source: str | None,
    config: Path | None,
    output: str,
    capture: dict[str, Any],
    port: int | None,
    draw: Path | None,
    loop: bool,
    no_history: bool,
    **loading: Any,
) -> None:
    """Watch a camera, a stream URL or a video file; or, with --config, a whole site."""
    if (source is None) == (config is None):
        raise click.UsageError("Give either SOURCE or --config.")
    if source and source.lower().endswith(".toml"):
        raise click.UsageError("A site file needs --config before it.")
    if config and (capture or port is not None):
        raise click.UsageError("With --config, set the cameras and the port in that file.")
    if draw and loop:
        raise click.UsageError("--draw needs a recording to end, and with --loop it never does.")
    with needs_extra("live"):
        from edgecount_runtime.live.monitor import Monitor
        from edgecount_runtime.live.site import Web
        from edgecount_runtime.live.wiring import open_outputs

    site, model = (
        _from_config(config, loading) if config else _from_source(source or "", capture, port, loading)
    )
    if draw and all(camera.source.is_live for camera in site.cameras):
        raise click.UsageError("--draw is for recordings; no frame of a live camera is ever written.")
    if loop and not site.web:
        site.web = Web()
    site.history.enabled &= not no_history
    cv2.setNumThreads(1)  # the cameras' threads already share out the cores
    monitor = Monitor(site.cameras, model, loop)
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: monitor.stop())
    with open_outputs(site, config, model.card, output, draw, monitor) as (outputs, states):
        status = int(not monitor.run(outputs, states))
    if monitor.unfinished:
        # Python would wait for threads that are inside FFmpeg or an engine, or abort under them.
        os._exit(status)
    sys.exit(status)


def _from_source(
    source: str, capture: dict[str, Any], port: int | None, loading: Any
) -> tuple["Site", "Predictor"]:
    from edgecount_runtime.live.site import Camera, Site, Web

    try:
        camera = Camera("camera", Address(source), **capture)
    except ValueError as error:
        raise InputError(public_name(source), str(error).removeprefix("source: ")) from None
    return Site([camera], web=None if port is None else Web(port=port)), edgecount.load(**loading)


def _from_config(path: Path, loading: Any) -> tuple["Site", "Predictor"]:
    from edgecount_runtime.live.site import check_model, read_site

    site = read_site(path)
    if site.model and click.get_current_context().get_parameter_source("model") is ParameterSource.DEFAULT:
        named = site.model if site.model in MODELS else path.parent / site.model
        try:
            model = edgecount.load(**loading | {"model": named})
        except OptionError:
            raise
        except ModelError as error:
            raise InputError(path, f"model: {error}") from error
    else:
        model = edgecount.load(**loading)
    check_model(site, model.card, path)
    return site, model
