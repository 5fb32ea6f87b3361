"""What a benchmark is asked to do, and what it found: the format of `results.json`."""

import datetime
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from edgecount_runtime.errors import InputError
from edgecount_runtime.model.card import Card, Precision

VERSION = 2
"""Version 2 only adds fields and values to version 1."""
STAGES = ("decode", "preprocess", "network", "postprocess")
SAMPLED = 4
"""Enough frames not to sit in the cache, few enough not to swell the peak memory."""
ONE_LITTLE = "one little"
"""A core set of the site table: `watch` gives a core to each camera's frame."""

Table = Literal["speed", "resolutions", "networks", "site"]
Label = str | int | None
"""A picture's true level or count. None where the model has learnt the picture."""


class Cameras(Struct, frozen=True):
    """A site's cameras that cost the same. Their frames get all the work that `watch` does."""

    names: tuple[str, ...]
    rate: float
    settings: str
    """A JSON file with one of their tables, less its source and secrets."""


class Clip(Struct, frozen=True):
    """What a case is fed: JPEG files, the same frames already decoded, a video file, or a graph's tensors."""

    kind: Literal["jpeg", "frame", "video", "tensors"]
    width: int
    height: int
    path: str
    """Relative to the plan's folder, like every path here."""
    codec: str = ""
    sampled: int = SAMPLED
    """How many of its frames are timed at least, held decoded, or counted under emulation."""
    shapes: str = ""
    """Of tensors, which have no width and height."""
    cameras: Cameras | None = None

    def __str__(self) -> str:
        if self.kind == "tensors":
            return f"{self.shapes}, the network alone"
        kind = {"jpeg": "JPEG file", "frame": "decoded frame", "video": f"{self.codec} video"}[self.kind]
        return f"{self.width}×{self.height} {kind}"


class Variant(Struct, frozen=True):
    """One way to run a model."""

    model: str
    pipeline: Literal["edgecount", "stock", "torch", "foreign"]
    engine: str
    precision: Precision
    file: str

    def __str__(self) -> str:
        return f"{self.pipeline} {self.engine} {self.precision}"


class Case(Struct, frozen=True):
    variant: Variant
    clip: Clip
    cores: str


class Foreign(Struct, frozen=True):
    """What is known of a file that has no card."""

    parameters: int
    macs: int
    clip: Clip


class Plan(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    table: Table
    cards: dict[str, Card]
    foreign: dict[str, Foreign] = {}
    variants: list[Variant]
    clips: list[Clip]
    cores: list[str]
    frames: str
    """Where the pictures came from."""
    truth: dict[str, list[Label]] = {}
    """By model, a label for each JPEG file, where the frames have labels."""
    seconds: float = 2.0
    """For timing each case, and again for its energy."""
    meter: str = "auto"
    save: bool = False

    def groups(self, cores: Iterable[str]) -> Iterator[list[Case]]:
        """The cases that are compared with each other: one model's variants, on one clip and core set."""
        fed = [*product(self.cards, self.clips), *((name, own.clip) for name, own in self.foreign.items())]
        for (model, clip), name in product(fed, cores):
            yield [Case(variant, clip, name) for variant in self.variants if variant.model == model]

    def model(self, name: str) -> Card | Foreign:
        return self.cards.get(name) or self.foreign[name]


class Timing(Struct, frozen=True):
    frames: int
    median_ms: float
    p95_ms: float
    spread: float
    """The interquartile range of the rounds' medians, as a share of the median."""
    stages_ms: dict[str, float]
    load_ms: float
    peak_mb: float
    mean_ms: float | None = None


class Window(Struct, frozen=True):
    """Unix times, and the frames done between them."""

    start: float
    end: float
    frames: int = 0


class Energy(Struct, frozen=True):
    max_w: float
    min_w: float
    mean_w: float
    idle_w: float
    joules: float
    """For one frame, like `joules_above_idle`."""
    joules_above_idle: float


class Range(Struct, frozen=True):
    value: float
    low: float
    high: float


class Estimate(Struct, frozen=True):
    """For one frame on an RK3399, without decoding. Nothing in it was measured."""

    ms: Range
    fps: Range
    millijoules: Range
    """The cores' dynamic energy, which is only a part of the board's."""


class Conditions(Struct, frozen=True):
    """The range over a case's rounds. Empty where the kernel does not tell."""

    mhz: tuple[float, ...] = ()
    celsius: tuple[float, ...] = ()


class Row(Struct, omit_defaults=True):
    case: Case
    cpus: list[int] = []
    marks: list[str] = []
    """`throttled`, `noisy`, or why the case failed."""
    failed: bool = False
    timing: Timing | None = None
    conditions: Conditions | None = None
    accuracy: float | None = None
    mae: float | None = None
    idle: Window | None = None
    busy: Window | None = None
    energy: Energy | None = None
    instructions: dict[str, int] | None = None
    """Under emulation, for one frame, by stage."""
    host_difference: float | None = None
    """Under emulation, the largest difference from the host's scores, or from its count as a share."""
    network_difference: float | None = None
    """The same for the network alone, on identical inputs, as a share of its largest output."""
    fed: int | None = None
    """How many numbers the network was fed for a frame, as a mean."""
    estimates: dict[str, Estimate] = {}
    """By core set."""

    @property
    def cost(self) -> float | None:
        """Milliseconds a frame or, under emulation, million instructions."""
        if self.instructions:
            return sum(self.instructions.values()) / 1e6
        return self.timing.median_ms if self.timing else None


class Startup(Struct, frozen=True):
    """`edgecount predict` on one image, beside a process that only imports its libraries."""

    model: str
    engine: str
    predict_ms: float
    imports_ms: float
    peak_mb: float


class Machine(Struct, frozen=True):
    cpu: str
    architecture: str
    versions: dict[str, str]
    board: tuple[str, ...] = ()
    governors: tuple[str, ...] = ()
    is_rk3399: bool = False
    extensions: tuple[str, ...] = ()
    """The CPU features that decide which engine and precision win."""
    gpu: str = ""
    big_cores: int = 0
    little_cores: int = 0


class Results(Struct, kw_only=True):
    version: int = VERSION
    date: str
    plan: Plan
    machine: Machine
    emulated: bool = False
    meter: str = ""
    """What measured the power; empty if nothing did."""
    rows: list[Row] = []
    startup: list[Startup] = []
    notes: list[str] = []
    finished: bool = False

    @property
    def failed(self) -> bool:
        return any(row.failed for row in self.rows)


def today() -> str:
    return datetime.date.today().isoformat()


def read_results(path: Path) -> Results:
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields.get("version", VERSION) not in range(1, VERSION + 1):
            raise InputError(path, f"is of version {fields['version']}; upgrade edgecount to open it")
        return msgspec.convert(fields, Results)
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(path, error) from error
