"""The papers' own figures. They were measured on other hardware, and only ever fill columns of their own."""

from typing import NamedTuple


class Network(NamedTuple):
    """From the MCNet paper."""

    gmacs: float
    million_parameters: float
    workstation_ms: float
    """Table VI: MNN on a Core i7-6700K."""
    rk3399_ms: float
    """Table VII: MNN from C++ on an RK3399Pro."""
    gpu_watts: tuple[float, float, float]
    """Table VIII: the highest, lowest and mean of a GTX 1080."""


NETWORKS = {
    "mcnet": Network(0.153, 0.72, 3, 30, (78, 52, 61.21)),
    "mcnet-plain": Network(0.125, 0.13, 2, 26, (60, 52, 55.42)),
    "squeezenet": Network(0.288, 0.7, 4, 58, (61, 50, 56.25)),
    "mobilenet": Network(0.569, 4.2, 6, 102, (58, 53, 56.44)),
    "alexnet": Network(0.724, 61, 17, 170, (58, 53, 56.39)),
    "googlenet": Network(1.604, 7, 20, 223, (58, 53, 56.38)),
    "resnet34": Network(3.68, 25.5, 33, 453, (58, 53, 56.46)),
}

IA_DCCN_TITAN_XP_MS = {(320, 240): 2.7, (640, 480): 4.8, (1280, 960): 8.9, (1600, 1200): 13.1}
"""Table 5 of the IA-DCCN paper."""
