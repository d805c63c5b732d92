import json
import subprocess
import sys
from pathlib import Path

import coursework
from coursework import COURTYARD

from valuelab.cli import main

CHATTY = """
from coursework import Coin
print("loading")

def build():
    print("building")
    return Coin()
"""


def test_check_prints_only_json_whatever_the_environment_prints(tmp_path, capsys):
    (tmp_path / "chatty.py").write_text(CHATTY)
    main(["check", f"{tmp_path / 'chatty.py'}:build", "--json"])
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert finding.keys() == {"code", "message"}
    assert finding["code"] == "hidden-state"


def test_check_says_when_nothing_is_wrong(capsys):
    main(["check", "Taxi-v4", "--gamma", "0.95"])
    assert capsys.readouterr().out == "Nothing wrong was found in Taxi-v4 at γ 0.95.\n"


def test_solve_labels_an_inferred_model(capsys):
    main(["solve", COURTYARD, "--gamma", "0.9"])
    printed = capsys.readouterr().out
    assert "5.314410" in printed
    assert "inferred" in printed


NOISY = """
import atexit, os
from coursework import Coin
atexit.register(print, "goodbye")
os.write(1, b"from a C library")
"""


def test_json_stays_pure_below_python_and_after_the_command(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    (tmp_path / "coursework.py").write_text(Path(coursework.__file__).read_text("utf-8"), "utf-8")
    command = [sys.executable, "-m", "valuelab", "check", f"{tmp_path / 'noisy.py'}:Coin", "--json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert json.loads(done.stdout)["findings"]
    assert "from a C library" in done.stderr
    assert "goodbye" in done.stderr
