"""The README's commands and snippets run, and the manual's links lead somewhere."""

import re
import shlex
import shutil
import tomllib

import pytest

from support import EDGECOUNT, ROOT, run, tool, write_video

README = (ROOT / "README.md").read_text()
COMMANDS = [
    shlex.split(line, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    for line in block.splitlines()
]


@pytest.fixture(autouse=True)
def platform(photo):
    shutil.copy(photo, "platform.jpg")


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_each_command_works(command):
    match command:
        case ["edgecount", *arguments]:
            # A file stands in for the camera.
            done = run(
                *EDGECOUNT, *(write_video("clip.mp4", 3) if "://" in word else word for word in arguments)
            )
            assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr
        case ["make", target]:
            assert run(tool("make"), "--dry-run", target, cwd=ROOT).returncode == 0
        case ["pip", "install", wanted]:  # `make install-check` installs for real
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert wanted in [".", *(f".[{extra}]" for extra in extras)]
        case _:
            pytest.fail("no check for this command")


def test_the_python_snippet_prints_a_count_and_a_level(capsys):
    (snippet,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    exec(snippet, {})
    assert re.fullmatch(r"\d+\.\d+ (low|medium|high)\n", capsys.readouterr().out)


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
