"""A site's TOML file. Every mistake in it is found here, and named by its key."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, field

from edgecount_runtime.analytics.days import time_zone
from edgecount_runtime.analytics.lines import Line
from edgecount_runtime.analytics.polygons import WHOLE_FRAME, CheckedPolygon, check_polygon
from edgecount_runtime.analytics.zones import Name, Zone
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.capture import DEFAULT_RATE, Capture
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.history.settings import History
from edgecount_runtime.outputs.mqtt.settings import Mqtt
from edgecount_runtime.outputs.webhook import Webhook
from edgecount_runtime.results import RESULT_OF_TASK
from edgecount_runtime.settings import (
    SECRET_FORM,
    Seconds,
    Secret,
    Table,
    check_host,
    is_loopback,
    read_settings,
)
from edgecount_runtime.tls import tls_context

MIN_TOKEN_LENGTH = 16
DEFAULT_PORT = 8780
TRACKING_RATE, MIN_TRACKING_RATE = 7.0, 1.0
"""Frames a second for a live camera whose people are followed: the default, and the least."""

T = TypeVar("T")


Zones = Annotated[list[Zone], Meta(min_length=1, max_length=64)]
Lines = Annotated[list[Line], Meta(max_length=64)]
Ignore = Annotated[list[CheckedPolygon], Meta(max_length=64)]


def _whole_picture() -> list[Zone]:
    return [Zone("all")]


class Layout(Table):
    """What is drawn on a camera's picture, which is all that the page can change."""

    zones: Zones = field(name="zone", default_factory=_whole_picture)
    lines: Lines = field(name="line", default_factory=list)
    ignore: Ignore = field(default_factory=list)

    def __post_init__(self) -> None:
        _check_unique("zone", (zone.name for zone in self.zones))
        _check_unique("line", (line.name for line in self.lines))
        for polygon in self.ignore:
            check_polygon("ignore", polygon)

    @property
    def follows_people(self) -> bool:
        return bool(self.lines) or any(zone.waiting for zone in self.zones)


class Camera(Capture, dict=True):
    name: Name
    source: Address
    smoothing: Seconds = 2
    hysteresis: Annotated[float, Meta(ge=0, le=0.4)] = 0.1
    hold: Seconds = 3
    min_detail: Annotated[float, Meta(ge=0, le=255)] = 3
    frozen_after: Seconds = 10
    still_after: Seconds = 0
    stale_after: Annotated[float, Meta(ge=1, le=86_400)] = 5
    zones: Zones = field(name="zone", default_factory=_whole_picture)
    lines: Lines = field(name="line", default_factory=list)
    ignore: Ignore = field(default_factory=list)
    alert_after: Seconds = 2

    def __post_init__(self) -> None:
        self.own_rate = self.rate
        """As the user set it. `rate` may be raised for lines and waiting times."""
        self.redraw(Layout(self.zones, self.lines, self.ignore))
        if self.source.is_url:
            try:
                self.source.reveal(self.password)
            except ValueError as error:
                raise ValueError(f"source: {error}") from None
        elif self.password:
            raise ValueError("password: is only for a source that is a URL")
        if self.ca_file:
            if not str(self.source).strip().lower().startswith(("https:", "rtsps:")):
                raise ValueError("ca_file: is only for a source that starts with https:// or rtsps://")
            tls_context(self.ca_file)
        if (self.size or self.fps) and (self.source.is_url or not self.source.is_live):
            raise ValueError(f"{'size' if self.size else 'fps'}: is only for a V4L2 camera")

    def redraw(self, layout: Layout) -> None:
        """Change it while it runs. Other threads should read `layout`, which is replaced whole."""
        self.rate, self.layout = self.rate_for(layout), layout
        self.zones, self.lines, self.ignore = layout.zones, layout.lines, layout.ignore

    def rate_for(self, layout: Layout) -> float | None:
        if not layout.follows_people:
            return self.own_rate
        if self.own_rate and self.own_rate < MIN_TRACKING_RATE:
            raise ValueError(f"rate: must be at least {MIN_TRACKING_RATE:g} for lines and waiting times")
        return self.own_rate or (TRACKING_RATE if self.source.is_live else None)

    @property
    def follows_people(self) -> bool:
        return self.layout.follows_people

    @property
    def lifetime(self) -> float:
        """Seconds for which a live reading holds, if no other comes."""
        return 1 / (self.rate or DEFAULT_RATE) + self.stale_after


class Web(Table):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    token: Secret | None = None

    def __post_init__(self) -> None:
        check_host(self.host)
        if not self.token and not is_loopback(self.host):
            raise ValueError("token: is needed where host is not a loopback address")
        if self.token and len(self.token.read()) < MIN_TOKEN_LENGTH:
            raise ValueError(f"token: must have at least {MIN_TOKEN_LENGTH} characters")


class Site(Table):
    cameras: Annotated[list[Camera], Meta(min_length=1, max_length=64)] = field(name="camera")
    model: Annotated[str, Meta(min_length=1)] | None = None
    mqtt: Mqtt | None = None
    web: Web | None = None
    webhook: Webhook | None = None
    history: History = field(default_factory=History)
    time_zone: str | None = None

    def __post_init__(self) -> None:
        time_zone(self.time_zone)
        _check_unique("camera", (camera.name for camera in self.cameras))
        if not self.web and any(camera.source.is_live for camera in self.cameras):
            self.web = Web()


class SiteHistory(msgspec.Struct):
    """The part of a site file that reading its history needs, which is none of its secrets."""

    history: History = field(default_factory=History)
    time_zone: str | None = None

    def __post_init__(self) -> None:
        time_zone(self.time_zone)


def read_site(path: Path) -> Site:
    site = read_tables(path, Site)
    for number, camera in enumerate(site.cameras, 1):
        if not camera.source.is_live:
            camera.source = Address(str(path.parent / camera.source.reveal()))
            if not os.path.isfile(camera.source.reveal()):  # noqa: PTH113 - raises for no name
                raise InputError(path, f"camera {number}, source: is not a URL, a V4L2 camera or a file")
    return site


def read_tables(path: Path, kind: type[T]) -> T:
    """Paths in the file are taken from its own folder."""
    return checked(parse_tables(read_settings(path), path), kind, path)


def parse_tables(text: str, origin: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(origin, f"is not valid TOML: {error}") from None


def checked(tables: dict[str, Any], kind: type[T], origin: Path) -> T:
    """Settings from plain values. A mistake raises an `InputError` that names `origin` and the key."""

    def convert(wanted: type, value: object) -> Address | Path:
        if not isinstance(value, str):
            raise ValueError("expected text in quotes")
        return Address(value) if wanted is Address else origin.parent / value

    try:
        return msgspec.convert(tables, kind, dec_hook=convert)
    except msgspec.ValidationError as error:
        raise InputError(origin, key_first(str(error))) from None


def check_model(site: Site, card: Card, path: Path) -> None:
    for number, camera in enumerate(site.cameras, 1):
        for problem in unmet_needs(camera, card):
            raise InputError(path, f"camera {number}, {problem}")


def unmet_needs(camera: Camera | Layout, card: Card) -> Iterator[str]:
    """The settings that would do nothing with this model."""
    no_heads = f"needs a model that finds heads, and this {card.name} does not"
    no_map = f"needs a model that says where people are, and {card.name} gives only their number"
    if camera.ignore and not card.has_map:
        yield f"ignore: {no_map}"
    if camera.lines and not card.input.finds_heads:
        yield f"line: {no_heads}"
    for number, zone in enumerate(camera.zones, 1):
        if zone.polygon != WHOLE_FRAME and not card.has_map:
            yield f"zone {number}, polygon: {no_map}"
        if zone.waiting and not card.input.finds_heads:
            yield f"zone {number}, waiting: {no_heads}"
        for key in "thresholds", "area", "alert_above":
            if getattr(zone, key) is not None and not RESULT_OF_TASK[card.task].has_count:
                yield f"zone {number}, {key}: needs a model that counts, and {card.name} does not"


def key_first(message: str) -> str:
    """msgspec ends with a path like `$.camera[0].rate`. People count tables from 1."""
    cause, _, path = message.partition(" - at `$.")
    cause = cause.replace("Object contains unknown field", "unknown key").replace(" | null", "")
    cause = cause.replace("Object missing required field", "missing key").replace("Expected", "expected")
    if path.endswith((".password`", ".token`")) and not cause.startswith("its "):
        cause = SECRET_FORM
    place = re.sub(r"\[(\d+)]", lambda index: f" {int(index[1]) + 1}", path.rstrip("`")).replace(".", ", ")
    joint = ", " if re.match(r"\w+: ", cause) else ": "  # our own checks start with their key
    return f"{place}{joint}{cause}" if place else cause


def _check_unique(table: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{table}: the name {name!r} is used {count} times")
