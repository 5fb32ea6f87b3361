from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner
from hypothesis import settings

import edgecount
from edgecount.cli import main
from edgecount_runtime.media.synthetic import generated_frame
from support import DATA, missing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test reads the user's saved settings, or writes into the checkout."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    if not (DATA / "beijing_brt").is_dir():
        missing(f"no data sets in {DATA}; set EDGECOUNT_DATA")
    return DATA


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process. An exception that would be a traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def model():
    return edgecount.load("mcnet", threads=1)


@pytest.fixture(scope="session")
def frame():
    picture = generated_frame(3, 360, 640)
    picture.flags.writeable = False
    return picture


@pytest.fixture
def photo(frame):
    cv2.imwrite("photo.jpg", frame)
    return Path("photo.jpg")
