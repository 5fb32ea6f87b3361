"""A site's TOML file. Every mistake in it is found here, and named by its key."""

import ipaddress
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, field

from edgecount_runtime.analytics.zones import Name, Zone
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.capture import DEFAULT_RATE, Capture
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.mqtt.settings import Mqtt
from edgecount_runtime.results import RESULT_OF_TASK
from edgecount_runtime.settings import SECRET_FORM, Secret, Table, check_host, read_settings
from edgecount_runtime.tls import tls_context

MIN_TOKEN_LENGTH = 16
DEFAULT_PORT = 8780

Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class Camera(Capture):
    name: Name
    source: Address
    smoothing: Seconds = 2
    hysteresis: Annotated[float, Meta(ge=0, le=0.4)] = 0.1
    hold: Seconds = 3
    min_detail: Annotated[float, Meta(ge=0, le=255)] = 3
    frozen_after: Seconds = 10
    still_after: Seconds = 0
    stale_after: Annotated[float, Meta(ge=1, le=86_400)] = 5
    zones: Annotated[list[Zone], Meta(min_length=1, max_length=64)] = field(
        name="zone", default_factory=lambda: [Zone("all")]
    )

    def __post_init__(self) -> None:
        _check_unique("zone", (zone.name for zone in self.zones))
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

    def __post_init__(self) -> None:
        _check_unique("camera", (camera.name for camera in self.cameras))
        if not self.web and any(camera.source.is_live for camera in self.cameras):
            self.web = Web()


def read_site(path: Path) -> Site:
    """Paths in the file are taken from its own folder."""

    def convert(kind: type, value: object) -> Address | Path:
        if not isinstance(value, str):
            raise ValueError("expected text in quotes")
        return Address(value) if kind is Address else path.parent / value

    text = read_settings(path)
    try:
        site = msgspec.convert(tomllib.loads(text), Site, dec_hook=convert)
    except msgspec.ValidationError as error:
        raise InputError(path, _key_first(str(error))) from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is not valid TOML: {error}") from None
    for number, camera in enumerate(site.cameras, 1):
        if not camera.source.is_live:
            camera.source = Address(str(path.parent / camera.source.reveal()))
            if not os.path.isfile(camera.source.reveal()):  # noqa: PTH113 - raises for no name
                raise InputError(path, f"camera {number}, source: is not a URL, a V4L2 camera or a file")
    return site


def check_model(site: Site, card: Card, path: Path) -> None:
    """A level model has no count, so a setting that needs one would do nothing."""
    for camera_number, camera in enumerate(site.cameras, 1):
        for zone_number, zone in enumerate(camera.zones, 1):
            if not RESULT_OF_TASK[card.task].has_count and (zone.thresholds or zone.area):
                place = f"camera {camera_number}, zone {zone_number}"
                key = "thresholds" if zone.thresholds else "area"
                raise InputError(path, f"{place}, {key}: needs a model that counts, and {card.name} does not")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _key_first(message: str) -> str:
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
