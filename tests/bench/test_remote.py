import getpass
import os
import shlex
import socket
import subprocess
from pathlib import Path

import onnx
import pytest

from edgecount_bench.schema import read_results
from support import EDGECOUNT, missing, run, tool, without, write_video


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The options that reach a real sshd on loopback."""
    sshd, folder = tool("sshd"), tmp_path_factory.mktemp("sshd")
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        missing("sshd needs /run/sshd when it runs as root")
    for key in "host", "user":
        run(tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key, check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\n"
        "KbdInteractiveAuthentication no\nUsePAM yes\n"
    )
    with subprocess.Popen(
        [sshd, "-D", "-e", "-f", folder / "config"], stderr=subprocess.PIPE, text=True
    ) as server:
        assert any("Server listening" in line for line in server.stderr)
        options = [
            f"Port={port}",
            f"IdentityFile={folder}/user",
            f"UserKnownHostsFile={folder}/known",
            "BatchMode=yes",
        ]
        yield ["--ssh", f"{getpass.getuser()}@127.0.0.1", *(f"--ssh-option={option}" for option in options)]
        server.terminate()


def test_a_machine_without_torch_times_a_baseline_that_it_is_sent(cli, ssh, tmp_path):
    blocked = without(tmp_path, "torch", "matplotlib")["PYTHONPATH"]
    board = ["env", f"PYTHONPATH={blocked}", f"XDG_CONFIG_HOME={tmp_path}/board", *EDGECOUNT]
    options = [
        "--device",
        "rk3399",
        "--model",
        "squeezenet",
        "--cores",
        "one",
        "--save",
    ]
    result = cli(
        "bench", *ssh, "--remote-command", shlex.join(board), *options, "--seconds", "0.05", "--out", "out"
    )
    assert result.exit_code == 0, result.stderr
    results = read_results(Path("out/results.json"))
    assert (results.finished, results.emulated) == (True, False)
    assert [row.case.variant.pipeline for row in results.rows if row.timing and row.case.cores == "one"] == (
        ["edgecount"] * 2 + ["stock"] * 2
    ) * 2
    assert ("not an RK3399" in result.stdout) != results.machine.is_rk3399
    assert Path("board/edgecount/auto.json").exists()
    assert not Path(".config/edgecount").exists()


def test_a_site_and_any_onnx_file_are_timed_there(cli, ssh):
    Path("site.toml").write_text(
        f'model = "mcnet-plain"\n[[camera]]\nname = "Door"\nsource = "{write_video("clip.mp4", 6)}"'
    )
    graph = '<ir_version: 8, opset_import: ["" : 17]> g (float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(graph), "any.onnx")
    there = [*ssh, "--remote-command", shlex.join(map(str, EDGECOUNT)), "--seconds", "0.05", "--out", "out"]
    assert "As recorded, the site" in cli("bench", *there, "--config", "site.toml", "--pictures", 2).stdout
    assert cli("bench", *there, "--model", "any.onnx").exit_code == 0
    assert [bool(row.timing) for row in read_results(Path("out/results.json")).rows] == [True, True]


def test_a_machine_without_edgecount_gets_the_way_to_install_it(cli, ssh):
    result = cli("bench", *ssh, "--remote-command", "no-such-edgecount")
    assert result.exit_code == 1
    assert "pip install ." in result.stderr


def test_a_refused_login_is_one_line(cli, ssh):
    result = cli("bench", "--ssh-option=PubkeyAuthentication=no", *ssh)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, "Permission denied" in line) == (1, True)
