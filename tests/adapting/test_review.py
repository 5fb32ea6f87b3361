import threading
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import chromium, tab
from edgecount.adapting.agreement import Labelled
from edgecount.adapting.folder import Folder
from edgecount.adapting.review import in_order, review_app
from edgecount.data import open_data
from edgecount.data.samples import Sample
from edgecount_runtime.live.web.server import Server
from edgecount_runtime.media.synthetic import generated_frame

OUT = Folder(Path("out"))


@pytest.fixture
def frames():
    """The second is the most doubtful. Each has a head at (80, 60), and a maybe at (160, 120)."""
    (OUT.frames / "train").mkdir(parents=True)
    found = []
    for number, doubt in enumerate([1, 3, 0], 1):
        cv2.imwrite(str(path := OUT.frames / f"train/{number:03}.jpg"), generated_frame(number, 320, 240))
        found.append(Labelled(Sample(path, np.float32([[80, 60]])), np.float32([[160, 120, 9, 0.2]]), doubt))
    return in_order(found)


def as_train_reads_them():
    return {sample.path.name: sample.points.round(-1).tolist() for sample in open_data(OUT.frames).train}


def test_clicks_are_saved_as_they_are_made_in_a_format_that_train_reads(frames):
    done = threading.Event()
    server = Server(review_app(OUT, frames, done))
    with closing(server), chromium() as browser, tab(browser, server.url) as page:
        status, layer = page.get_by_role("status"), page.locator(".picture svg")
        page.locator(".head").click()
        page.locator(".doubtful").click()
        box = layer.bounding_box()
        layer.click(position={"x": 0.75 * box["width"], "y": 0.25 * box["height"]})
        expect(status).to_have_text("Frame 1 of 3 · 2 heads · 1 saved")
        assert as_train_reads_them() == {"002.jpg": [[160, 120], [240, 60]]}

        page.reload()  # and it goes on with the first frame that is not saved
        page.locator(".head").click()
        expect(status).to_have_text("Frame 2 of 3 · 0 heads · 2 saved")
        assert as_train_reads_them()["001.jpg"] == []
        page.get_by_role("button", name="Undo").click()
        page.get_by_role("button", name="Skip").click()
        expect(status).to_have_text("Frame 3 of 3 · 1 heads · 1 saved")
        page.get_by_role("button", name="All marked, next").click()
        page.get_by_role("button", name="Train").click()
        expect(page.get_by_text("Training has started")).to_be_visible()
    assert done.is_set()
    assert as_train_reads_them() == {"002.jpg": [[160, 120], [240, 60]], "003.jpg": [[80, 60]]}


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [("train/009.jpg", [], 404), ("train/001.jpg", [[0.5, 2]], 400), ("train/001.jpg", {"x": 1}, 400)],
)
def test_a_wrong_save_changes_nothing(frames, name, body, status):
    client = review_app(OUT, frames, threading.Event()).test_client()
    assert client.put("/labels/train/001.jpg", json=[[0.25, 0.5], [1, 1]]).status_code == 200
    assert client.put(f"/labels/{name}", json=body).status_code == status
    assert as_train_reads_them() == {"001.jpg": [[80, 120], [320, 240]]}
