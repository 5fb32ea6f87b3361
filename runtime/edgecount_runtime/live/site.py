"""A site's TOML file. Every mistake in it is found here, and named by its key."""

import ipaddress
import os
import re
import socket
import ssl
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, field

from edgecount_runtime.analytics.polygons import WHOLE_FRAME, Polygon, is_simple
from edgecount_runtime.errors import InputError, describe
from edgecount_runtime.media.address import checked_url, is_live, is_url
from edgecount_runtime.media.sources import MAX_RATE, MIN_RATE
from edgecount_runtime.media.stream import DEFAULT_TIMEOUT
from edgecount_runtime.model.card import Card, Thresholds
from edgecount_runtime.results import RESULT_OF_TASK

MAX_BYTES = 2**20
MIN_TOKEN_LENGTH = 16
DEFAULT_PORT = 8780

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class Secret:
    """Written as `{env = "NAME"}` or `{file = "PATH"}`, so that the config itself can be shared."""

    def __init__(self, place: object, folder: Path) -> None:
        match place:
            case {"env": str(name), **others} if not others:
                self.value, origin = os.environ.get(name, ""), "its environment variable"
            case {"file": str(name), **others} if not others:
                try:
                    self.value, origin = _read_text(folder / name).rstrip("\r\n"), "its file"
                except InputError as error:
                    raise ValueError(f"its file {error}") from error
            case _:
                raise ValueError('must be {env = "NAME"} or {file = "PATH"}, and not the secret itself')
        if not self.value or not self.value.isprintable():
            raise ValueError(f"{origin} must hold one line of text, and is unset, empty or something else")


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Zone(_Table):
    name: Name
    polygon: Annotated[Polygon, Meta(min_length=3, max_length=100)] = WHOLE_FRAME
    thresholds: Thresholds | None = None
    area: Annotated[float, Meta(ge=0.01, le=1e7)] | None = None

    def __post_init__(self) -> None:
        if not all(0 <= value <= 1 for corner in self.polygon for value in corner):
            raise ValueError("polygon: corners are fractions of the frame's width and height, from 0 to 1")
        if not is_simple(self.polygon):
            raise ValueError("polygon: crosses itself or has no area; list the corners in order around it")
        if self.thresholds and not 0 < self.thresholds[0] < self.thresholds[1]:
            raise ValueError("thresholds: must be two rising counts, such as [10, 20]")


class Camera(_Table):
    name: Name
    source: str
    password: Secret | None = None
    rate: Annotated[float, Meta(ge=MIN_RATE, le=MAX_RATE)] | None = None
    timeout: Annotated[float, Meta(ge=1, le=600)] = DEFAULT_TIMEOUT
    smoothing: Seconds = 2
    hysteresis: Annotated[float, Meta(ge=0, le=0.4)] = 0.1
    hold: Seconds = 3
    min_detail: Annotated[float, Meta(ge=0, le=255)] = 3
    frozen_after: Seconds = 10
    still_after: Seconds = 300
    zones: Annotated[list[Zone], Meta(min_length=1, max_length=64)] = field(
        name="zone", default_factory=lambda: [Zone("all")]
    )

    def __post_init__(self) -> None:
        _check_unique("zone", (zone.name for zone in self.zones))
        if is_url(self.source):
            try:
                self.source = checked_url(self.source, self.password.value if self.password else None)
            except ValueError as error:
                raise ValueError(f"source: {error}") from None
        elif self.password:
            raise ValueError("password: is only for a source that is a URL")


class Mqtt(_Table):
    host: Annotated[str, Meta(min_length=1)]
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password: Secret | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic: str = field(default_factory=lambda: f"edgecount/{socket.gethostname()}")
    home_assistant: bool = True
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        _check_host(self.host)
        for key, topic in ("topic", self.topic), ("discovery_prefix", self.discovery_prefix):
            if not (re.fullmatch(r"[^$+#][^+#]{0,199}(?<!/)", topic) and topic.isprintable()):
                raise ValueError(f"{key}: must be up to 200 characters, with no + or #, first $ or last /")
        if self.password and not self.username:
            raise ValueError("password: needs a username")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("tls: must be true where ca_file or cert_file is given")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file: needs a cert_file")
        self.tls_context()

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        key = "ca_file:"
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                key = "cert_file: with its key_file,"
                context.load_cert_chain(self.cert_file, self.key_file, password="")  # never a prompt
        except OSError as error:
            raise ValueError(f"{key} cannot be loaded: {describe(error)}") from error
        return context


class Web(_Table):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    token: Secret | None = None

    def __post_init__(self) -> None:
        _check_host(self.host)
        if not self.token and not is_loopback(self.host):
            raise ValueError("token: is needed where host is not a loopback address")
        if self.token and len(self.token.value) < MIN_TOKEN_LENGTH:
            raise ValueError(f"token: must have at least {MIN_TOKEN_LENGTH} characters")


class Site(_Table):
    cameras: Annotated[list[Camera], Meta(min_length=1, max_length=64)] = field(name="camera")
    model: Annotated[str, Meta(min_length=1)] | None = None
    mqtt: Mqtt | None = None
    web: Web | None = None

    def __post_init__(self) -> None:
        _check_unique("camera", (camera.name for camera in self.cameras))
        if not self.web and any(is_live(camera.source) for camera in self.cameras):
            self.web = Web()


def read_site(path: Path) -> Site:
    """Paths in the file are taken from its own folder."""

    def convert(kind: type, value: object) -> Secret | Path:
        if kind is Secret:
            return Secret(value, path.parent)
        if not isinstance(value, str):
            raise ValueError("expected a path in quotes")
        return path.parent / value

    text = _read_text(path)
    try:
        site = msgspec.convert(tomllib.loads(text), Site, dec_hook=convert)
    except msgspec.ValidationError as error:
        raise InputError(path, _key_first(str(error))) from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is not valid TOML: {error}") from None
    for number, camera in enumerate(site.cameras, 1):
        if not is_live(camera.source):
            camera.source = str(path.parent / camera.source)
            if not os.path.isfile(camera.source):  # noqa: PTH113 - raises for no name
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


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(path, "is past the limit of 1 MB")
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(path, error) from error


def _key_first(message: str) -> str:
    """msgspec ends with a path like `$.camera[0].rate`. People count tables from 1."""
    cause, _, path = message.partition(" - at `$.")
    cause = cause.replace("Object contains unknown field", "unknown key").replace(" | null", "")
    cause = cause.replace("Object missing required field", "missing key").replace("Expected", "expected")
    place = re.sub(r"\[(\d+)]", lambda index: f" {int(index[1]) + 1}", path.rstrip("`")).replace(".", ", ")
    joint = ", " if re.match(r"\w+: ", cause) else ": "  # our own checks start with their key
    return f"{place}{joint}{cause}" if place else cause


def _check_host(host: str) -> None:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", host):
        raise ValueError("host: must be only a name or an IP address, with no scheme or port")


def _check_unique(table: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{table}: the name {name!r} is used {count} times")
