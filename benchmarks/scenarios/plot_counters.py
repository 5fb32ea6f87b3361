"""The README's plot: `python -m scenarios.plot_counters docs/counters.png`."""

import sys

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from edgecount.checkpoint import read_weights
from edgecount.registry import MODELS

# GMACs at 1024×768, counted from each network, and its published MAE on ShanghaiTech B.
PUBLISHED = {"ZIP-P": (2.4, 8.23), "IA-DCCN": (245, 10.2), "CSRNet": (325, 10.6)}


def measured() -> dict[str, tuple[float, float]]:
    counters = (entry for entry in MODELS.values() if entry.card.task == "density")
    cards = filter(None, (read_weights(entry.checkpoint)[1] for entry in counters))
    return {
        card.name: (card.macs / 1e9, score.value)
        for card in cards
        for score in card.scores
        if (score.data, score.split, score.metric) == ("ShanghaiTech B", "test", "mae")
    }


figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
for label, points, colour in ("ours, measured", measured(), "tab:red"), ("published", PUBLISHED, "grey"):
    axes.scatter(*zip(*points.values(), strict=True), color=colour, label=label)
    for name, point in points.items():
        side = "right" if name == "IA-DCCN" else "left"
        lift = 0 if points is PUBLISHED else -0.9  # clear of the published points beside ours
        axes.text(point[0], point[1] + lift, f"  {name} {point[1]:.1f}  ", ha=side, va="center", color=colour)
axes.set(xscale="log", xlim=(1, 1500), ylim=(0, 16))
axes.set(xlabel="GMACs for one pass over a 1024×768 frame", ylabel="MAE on ShanghaiTech B")
axes.xaxis.set_major_formatter(ScalarFormatter())
axes.grid(alpha=0.3)
axes.legend()
figure.savefig(sys.argv[1], dpi=110)
