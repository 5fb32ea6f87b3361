import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import edgecount
from support import ROOT, records, run

pytestmark = pytest.mark.install


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, check=True)  # through the sdist
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        weights = sum(item.file_size for item in archive.infolist() if "/weights/" in item.filename)
        assert max(weights, path.stat().st_size) <= 40e6
        assert not any("ia-dccn" in name for name in archive.namelist())
        assert sum(name.endswith("/py.typed") for name in archive.namelist()) == 4
    return path


def git_url(folder):
    """A repository of the working tree, so that uncommitted work is checked too."""
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init"], ["add", "."], ["commit", "-m", "test"]:
        run(*git, *step, cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_new_install_predicts_without_torch(tmp_path, source, photo):
    run(sys.executable, "-m", "venv", "env", check=True)
    installed = run("env/bin/pip", "install", source(tmp_path / "source"))
    assert installed.returncode == 0, installed.stderr
    assert not list(Path("env").glob("lib/*/site-packages/torch"))
    for engine in "onnxruntime", "mnn":
        done = run("env/bin/edgecount", "predict", photo, "--engine", engine, "--format", "jsonl")
        wanted = edgecount.load(engine=engine)(photo).count
        assert records(done.stdout)[0]["count"] == pytest.approx(wanted, rel=0.02)
