"""The whole command, with the real teacher. `python -m scenarios.adapting` measures the slower targets."""

import pickle
from pathlib import Path

import cv2
import pytest

import edgecount
from edgecount.adapting import looking
from edgecount.adapting.exporting import export
from edgecount.adapting.folder import Folder
from edgecount.checkpoint import default_model
from edgecount.data import open_data
from edgecount.models.pretrained import load_backbone
from edgecount.models.teacher import BACKBONE
from edgecount.training import report
from edgecount_export import exporter
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.media.video import read_video
from support import write_tree


def test_a_stopped_run_on_a_camera_with_no_crowd_resumes_and_still_counts_crowds(cli, data, monkeypatch):
    """Six frames train for as many steps as the whole of this clip does."""
    video, log_epoch = data / "cameras/kiosk.mp4", report.log_epoch

    def stopping(history, *rest):
        log_epoch(history, *rest)
        if len(history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(report, "log_epoch", stopping)
    assert cli("adapt", video, "--frames", 6, "--out", "kiosk").exit_code == 1
    monkeypatch.setattr(looking, "load_teacher", lambda _: pytest.fail("it labels again"))
    result = cli("adapt", video, "--frames", 6, "--out", "kiosk")
    assert (result.exit_code, "epoch 2/" in result.stderr, "epoch 3/" in result.stderr) == (0, False, True)

    assert result.stdout.splitlines()[0] in Path("kiosk/report.md").read_text()
    assert cv2.imread("kiosk/report.jpg").shape[1] > 3 * 640
    shipped, adapted = edgecount.load(precision="fp32"), edgecount.load("kiosk/exported")
    assert adapted.card.training_sets[-1].labelled_by == "model: teacher"
    assert adapted.card.weights_id != shipped.card.weights_id

    # Each of these frames shows one person.
    people = [one.frame for one in read_video(video, 1) if one.number in (100, 300, 600, 1050)]
    before, after = (sum(round(model(one).count) == 1 for one in people) for model in (shipped, adapted))
    assert after >= max(before, 3)

    crowds = open_data(data / "shanghaitech").test[::4]
    before, after = (
        sum(abs(model(one.path).count - one.count) for one in crowds) for model in (shipped, adapted)
    )
    assert after <= 1.5 * before


def test_a_failed_export_leaves_the_earlier_files(monkeypatch):
    earlier = {"litecount.safetensors": "weights", "exported/litecount.onnx": "file"}
    folder = Folder(write_tree(Path("door"), earlier))
    monkeypatch.setattr(exporter, "export", lambda *_, **__: [exporter.Failed(Path("litecount.onnx"), "no")])
    with pytest.raises(EdgecountError, match="left as it was"):
        export(default_model("litecount"), folder, with_int8=False)
    left = filter(Path.is_file, folder.root.rglob("*"))
    assert {str(path.relative_to(folder.root)): path.read_text().strip() for path in left} == earlier


def test_a_backbone_file_runs_no_code():
    class Toucher:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    Path("backbone.pth").write_bytes(pickle.dumps(Toucher(), protocol=2))
    with pytest.raises(EdgecountError, match=r"cannot load backbone\.pth"):
        load_backbone(BACKBONE, "backbone.pth")
    assert not Path("ran").exists()
