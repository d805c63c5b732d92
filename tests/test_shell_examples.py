"""The `valuelab` lines of the docs' shell blocks run, page by page and in order, away from the checkout."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sysconfig
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = Path(sysconfig.get_path("scripts"), "valuelab")

# These options replace an example's own, to make it short or to do without a screen.
OPTIONS = {
    "train": {"--steps": "2000"},
    "compare": {"--steps": "2000", "--seeds": "2"},
    "reproduce": {"--seeds": "100"},
    "watch": {"--gif": "watched.gif"},
    "studio": {"--port": "0", "--no-browser": None},
}
# A line with one of these words is not run.
EXCEPTIONS = {
    "--scheduler": "needs a cluster, which the tests of Dask start for themselves",
    "play": "waits for keys, which the tests of the window press",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each call, also after a prompt or an `&&`."""
    text = "".join(blocks(page, "(?:sh|console)")).replace("\\\n", " ")
    calls = re.findall(r"(?:^|^\$ |&& )(?:\.venv/bin/)?valuelab ([^&\n]*)", text, re.MULTILINE)
    return [words for call in calls if not EXCEPTIONS.keys() & (words := shlex.split(call, comments=True))]


def with_options(words):
    words = list(words)
    for option, value in OPTIONS.get(words[0], {}).items():
        given = [option] if value is None else [option, value]
        at = words.index(option) if option in words else len(words)
        words[at : at + len(given)] = given
    return words


@pytest.fixture
def folder(tmp_path):
    """With the files that the docs name."""
    for name in ("examples", "tests/cases"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "submissions").mkdir()
    for name in ("ada.txt", "bo.txt"):
        shutil.copy(ROOT / "tests/cases/forest_policy.txt", tmp_path / "submissions" / name)
    agent = blocks(ROOT / "docs/your-own-agent.md", "python")[0]
    (tmp_path / "hopeful.py").write_text("\n".join(agent.splitlines()[:-2]), "utf-8")
    return tmp_path


def visit_and_stop(studio):
    """Returns what it printed first."""
    greeting = studio.stdout.readline()
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+/\S*", greeting)[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as page:
            assert b"<title>" in page.read()
    finally:
        studio.send_signal(signal.SIGINT)
    return greeting


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_shell_examples_run(page, folder):
    before = set((folder / "examples").iterdir())
    for words in commands(page):
        with subprocess.Popen(
            [PROGRAM, *with_options(words)],
            cwd=folder,
            env=os.environ | {"PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            greeting = visit_and_stop(process) if words[0] == "studio" else ""
            printed, complaints = process.communicate()
        told = f"valuelab {shlex.join(words)}\n{printed}{complaints}"
        assert process.returncode == 0, told
        assert greeting or printed, told
        assert "Traceback" not in complaints, told
    assert {path.name for path in set((folder / "examples").iterdir()) - before} <= {"__pycache__"}
