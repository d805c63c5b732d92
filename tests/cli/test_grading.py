import csv
import json
from pathlib import Path

import pytest
from policy_maps import FOREST_POLICY

from valuelab.cli import main


@pytest.fixture(autouse=True)
def folder_with_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("policy.txt").write_text(FOREST_POLICY)


def test_one_file_as_json(capsys):
    main(["grade", "forest", "policy.txt", "--gamma", "0.9", "--env-arg", "slip=0.2", "--json", "--no-plots"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["value"] == pytest.approx(6.989511, abs=1e-6)
    assert printed["marks"]["cells"] == 71
    assert not Path("runs").exists()


def test_the_picture_never_overwrites_a_file(capsys):
    Path("policy.png").write_text("mine")
    main(["grade", "forest", "policy.txt", "--out", "."])
    assert "71 cells, 20 lost (18 loop, 2 hell)" in capsys.readouterr().out
    assert Path("policy.png").read_text() == "mine"
    assert Path("forest-grade/policy.png").read_bytes().startswith(b"\x89PNG")


def test_many_files_make_one_table_despite_a_bad_one(capsys):
    Path("=1+1.txt").write_text("RR\nDD")
    Path("[red]ann.txt").write_text(FOREST_POLICY)
    with pytest.raises(SystemExit, match="1 of 3 files were not graded"):
        main(["grade", "forest", "policy.txt", "=1+1.txt", "[red]ann.txt", "--out", "marks", "--no-plots"])
    assert "[red]ann.txt" in capsys.readouterr().out
    first, bad, last = csv.DictReader(Path("marks/grades.csv").read_text("utf-8-sig").splitlines())
    assert (first["lost"], last["lost"], bad["value"]) == ("20", "20", "")
    assert bad["file"] == "'=1+1.txt"
    assert bad["error"].startswith("'=1+1.txt has 2×2")


def test_files_of_one_name_get_a_picture_each(capsys):
    Path("p.txt").write_text("RRG")
    main(["grade", "S.G", "p.txt", "p.txt", "--json"])
    grades = json.loads(capsys.readouterr().out)["grades"]
    assert [grade["gap"] for grade in grades] == [0, 0]
    assert len({grade["picture"] for grade in grades if Path(grade["picture"]).is_file()}) == 2


def test_a_run_trained_at_another_gamma_is_told_the_flag(capsys):
    main(["train", "q-learning", "S.G", "--gamma", "0.95", "--steps", "100", "--out", "run", "--no-plots"])
    main(["grade", "S.G", "run", "--no-plots", "--gamma", "0.95"])
    assert "was trained at" not in capsys.readouterr().err
    main(["grade", "S.G", "run", "--no-plots"])
    assert "at γ 0.99. To grade it at its own, give --gamma 0.95" in capsys.readouterr().err


def test_a_bad_option_is_reported_once_and_saves_nothing():
    with pytest.raises(SystemExit, match=r"^valuelab: The action order"):
        main(["grade", "forest", "policy.txt", "policy.txt", "--actions", "up,down"])
    assert not Path("runs").exists()


MINE = """
import valuelab as vl

class Mine(vl.QLearning):
    name = "mine"
"""


def test_a_run_of_ones_own_agent_is_graded_beside_others(capsys):
    Path("mine.py").write_text(MINE)
    for agent, folder in [("mine.py:Mine", "own"), ("q-learning", "ours")]:
        main(["train", agent, "S.G", "--steps", "2000", "--out", folder, "--no-plots"])
    with pytest.raises(SystemExit, match=r"--agent file\.py:Name"):
        main(["grade", "S.G", "own", "--no-plots"])
    capsys.readouterr()
    main(["grade", "S.G", "own", "ours", "--agent", "mine.py:Mine", "--no-plots", "--json"])
    assert [grade["gap"] for grade in json.loads(capsys.readouterr().out)["grades"]] == [0, 0]


def test_lost_cells_are_counted_in_the_environments_own_words(capsys):
    # The holes catch the first column, and the top of the second and fourth. The rest stop at the bottom.
    Path("down.txt").write_text("DDDD\n" * 4)
    main(["grade", "FrozenLake-v1", "down.txt", "--env-arg", "is_slippery=false", "--no-plots"])
    assert "11 cells, 11 lost (6 loop, 5 end without a goal)" in capsys.readouterr().out
