import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount_runtime.media.synthetic import generated_frame

ROOT = Path(__file__).parents[1]
DATA = (ROOT / os.environ.get("EDGECOUNT_DATA", "../shared/data")).resolve()
EDGECOUNT = [sys.executable, "-m", "edgecount"]
# On frames that export did not check, MNN's fastest convolutions can go a little past its limit.
UNSEEN_FRAME_ERROR = {"onnxruntime": 1e-4, "mnn": 3e-4}
DEADLINE = 600  # only against a hang


def missing(reason):
    (pytest.fail if os.environ.get("EDGECOUNT_NO_SKIPS") else pytest.skip)(reason)


def tool(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(f"{name} is not installed")


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=DEADLINE, **options
    )


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


def without(folder, *modules):
    """An environment in which importing these modules fails, as if they were not installed."""
    blocker = f"import sys\nsys.modules.update(dict.fromkeys({modules!r}))"
    return os.environ | {"PYTHONPATH": str(write_tree(folder / "blocked", {"sitecustomize.py": blocker}))}


def write_video(path, count, size=(160, 120), codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, size)
    for seed in range(count):
        writer.write(generated_frame(seed, *size))
    writer.release()
    return Path(path)


def write_level_folders(root, each=4, names=("low", "medium", "high")):
    """Darker frames are lower levels: a rule that any network can learn in a few steps."""
    for level, name in enumerate(names):
        (root / name).mkdir(parents=True)
        for number in range(each):
            picture = generated_frame(number, 96, 64) // 4 + 90 * level
            cv2.imwrite(str(root / name / f"{number}.png"), picture)
    return root


def write_dotted_frames(root, count, size=(64, 48)):
    """Frame N has 2N white dots for people, and `labels.csv` has their places."""
    root.mkdir(exist_ok=True)
    rng, rows = np.random.default_rng(0), ["image,x,y"]
    for number in range(1, count + 1):
        picture = generated_frame(number, *size) // 3
        for x, y in rng.integers(3, np.subtract(size, 3), (2 * number, 2)).tolist():
            cv2.circle(picture, (x, y), 2, (255, 255, 255), cv2.FILLED)
            rows.append(f"{number}.png,{x},{y}")
        cv2.imwrite(str(root / f"{number}.png"), picture)
    return write_tree(root, {"labels.csv": "\n".join(rows)})
