import json
import subprocess
import sys
from pathlib import Path

import coursework
import numpy as np
import pytest
from coursework import COURTYARD

import valuelab as vl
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


def test_bare_arrays_are_pointed_to_mdp():
    with pytest.raises(vl.ValuelabError, match=r"vl\.solve\(vl\.MDP\(P, R\)\)"):
        vl.solve(np.full((2, 2, 2), 0.5), np.ones((2, 2)))


def test_train_says_once_that_it_explores_a_python_environment(tmp_path, capsys):
    for env, times in ((COURTYARD, 1), ("S.G", 0)):
        main(["train", "q-learning", env, "--steps", "100", "--no-plots", "--out", str(tmp_path)])
        assert capsys.readouterr().err.count("Exploring") == times


def test_solve_labels_an_inferred_model(capsys):
    main(["solve", COURTYARD, "--gamma", "0.9"])
    printed = capsys.readouterr().out
    assert "5.314410" in printed
    assert "inferred" in printed


def test_solve_shows_arrows_and_values_on_a_grid(capsys):
    main(["solve", "CliffWalking-v1", "--gamma", "1", "--show"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[2:4] == ["→ " * 11 + "↓", "↑ " + "H " * 10 + "G"]
    assert lines[7].split() == [str(value) for value in range(-12, 0)]


def test_solve_shows_a_line_a_state_where_there_is_no_grid(capsys):
    main(["solve", "Blackjack-v1", "--gamma", "1", "--show"])
    assert ["21", "5", "1", "0", "1"] in map(str.split, capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("env", ["forest", "CliffWalking-v1", "Taxi-v4", "Blackjack-v1", "maximisation-bias"])
def test_grade_reads_back_what_solve_saves(env, tmp_path, capsys):
    main(["solve", env, "--out", str(tmp_path), "--no-plots", "--json"])
    file = Path(json.loads(capsys.readouterr().out)["path"]) / "solution.csv"
    assert vl.grade(env, file).optimal


def test_a_saved_solution_has_its_values_and_pictures_and_overwrites_nothing(tmp_path):
    solution = vl.solve("FrozenLake-v1")
    assert {file.name for file in solution.save(tmp_path).glob("*.png")} == {"policy.png", "values.png"}
    table = np.loadtxt(tmp_path / "solution.csv", delimiter=",", skiprows=1)
    states = table[:, 0].astype(int)
    np.testing.assert_array_equal(table[:, 2:], np.c_[solution.values, solution.action_values][states])
    assert solution.save(tmp_path, plots=False).parent == tmp_path
    with pytest.raises(vl.ValuelabError, match="no grid"):
        vl.solve("Taxi-v4").plot_policy()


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
