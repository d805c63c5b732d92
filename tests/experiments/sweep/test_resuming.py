import csv
import errno
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sweep_files import GRID, SEARCH, table

import valuelab as vl
from valuelab.atomic import exclusive
from valuelab.cli import main
from valuelab.experiments.sweep.table import ResultsTable


@pytest.fixture(scope="module", params=[GRID, SEARCH], ids=["grid", "search"])
def whole(request, tmp_path_factory):
    return vl.sweep(request.param, out=tmp_path_factory.mktemp("whole"), plots=False)


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole.path, tmp_path / "copy")


def assert_same(resumed, whole):
    assert table(resumed.path) == table(whole.path)
    assert table(resumed.path / "winner") == table(whole.path / "winner")
    assert repr(resumed) == repr(whole)


@pytest.mark.parametrize("kept", [0, 0.2, 0.55, 0.9999, 1])
def test_a_table_cut_anywhere_resumes_to_the_same(whole, copy, kept):
    content = (copy / "results.csv").read_bytes()
    (copy / "results.csv").write_bytes(content[: int(kept * len(content))])
    (copy / "winner/results.csv").unlink()
    next((copy / "winner").glob("*/run.json")).unlink()
    with pytest.raises(vl.ValuelabError, match="not finished"):
        vl.Sweep.load(copy)
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_full_disk_is_explained_and_loses_nothing(whole, tmp_path, monkeypatch):
    add = ResultsTable.add

    def add_until_full(results, *arguments):
        if results.done == 5:
            with results.path.open("ab") as file:
                file.write(b"7,1,ma")
            raise OSError(errno.ENOSPC, "No space left on device")
        add(results, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ResultsTable, "add", add_until_full)
        with pytest.raises(vl.ValuelabError, match="valuelab resume"):
            vl.sweep(whole.path / "sweep.toml", out=tmp_path, plots=False)
    main(["resume", str(tmp_path), "--no-plots"])
    assert_same(vl.Sweep.load(tmp_path), whole)


def test_a_damaged_winner_is_trained_again(whole, copy):
    next((copy / "winner").glob("*/learned.safetensors")).write_bytes(b"")
    with pytest.raises(vl.ValuelabError, match=r"winner's runs .* valuelab resume"):
        vl.Sweep.load(copy)
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_saved_winner_with_other_settings_is_trained_again(whole, copy):
    file = next((copy / "winner").glob("*/run.json"))
    saved = json.loads(file.read_text())
    saved["agent"]["settings"]["learning_rate"], saved["grade"]["gap"] = 0.123, 99.0
    file.write_text(json.dumps(saved))
    (copy / "results.csv").unlink()
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_table_saved_again_by_a_spreadsheet_reads_the_same(whole, copy):
    file = copy / "results.csv"
    rows = csv.reader(file.read_text("utf-8-sig").replace("false", "FALSE").splitlines())
    with file.open("w", newline="") as again:
        csv.writer(again, quoting=csv.QUOTE_ALL).writerows(rows)
    assert repr(vl.Sweep.load(copy)) == repr(whole)


@pytest.mark.parametrize("cell", [b"NaN", b"1e999", b'"[[1]]"', b"[" * 5000, b"\xff"], ids=range(5))
def test_a_row_with_an_unreadable_score_is_owned_up_to_and_trained_again(whole, copy, cell):
    header, first, *rest = (copy / "results.csv").read_bytes().split(b"\n")
    cells = first.split(b",")
    cells[header.split(b",").index(b"gap")] = cell
    (copy / "results.csv").write_bytes(b"\n".join([header, b",".join(cells), *rest]))
    with pytest.raises(vl.ValuelabError, match=r"unreadable lines in results\.csv: 1"):
        vl.Sweep.load(copy)
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_row_that_contradicts_the_others_is_refused(whole, copy):
    file, rate = copy / "results.csv", f",{whole.table.settings[0]['learning_rate']},"
    file.write_bytes(file.read_bytes().replace(rate.encode(), b",0.777,", 1))
    with pytest.raises(vl.ValuelabError, match="run 1 does not fit"):
        vl.Sweep.load(copy)


def test_a_saved_sweep_that_runs_an_agent_over_settings_that_it_lacks_is_finished_as_it_began(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "cases/sweep-with-repeats", tmp_path / "copy")
    begun = table(folder)
    assert vl.resume(folder, plots=False).shape.runs == len(table(folder)) == 16
    assert all(old.items() <= new.items() for old, new in zip(begun, table(folder), strict=False))


def test_a_finished_sweep_of_format_1_opens_with_its_verdicts(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "cases/sweep-format-1", tmp_path / "copy")
    saved, opened = table(folder), vl.Sweep.load(folder)
    assert (opened.best, opened.measure.name) == ({"steps": 3000}, "value shortfall")
    assert "optimal in 2 of 2 runs" in " ".join(opened.findings())
    assert table(folder) == saved


def test_a_search_of_format_1_keeps_its_trials_and_runs_the_rest(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "cases/search-format-1", tmp_path / "copy")
    begun, rows = table(folder), table(vl.resume(folder, plots=False).path)
    assert len(begun) < len(rows) == 28
    for old, new in zip(begun, rows, strict=False):
        assert new == old | {"optimal": str(float(old["gap"]) == 0).lower(), "judged_on": "value"}


def test_a_sweep_begun_without_plots_resumes_without(copy):
    vl.resume(copy)
    (copy / "winner/results.csv").unlink()
    vl.resume(copy)
    assert not [*copy.rglob("*.png"), *copy.rglob("*.html")]


def test_a_folder_in_use_or_with_an_edited_file_is_refused(copy):
    with exclusive(copy), pytest.raises(vl.ValuelabError, match="Another valuelab"):
        vl.resume(copy)
    (copy / "sweep.toml").write_text("seed = 1" + GRID)
    with pytest.raises(vl.ValuelabError, match="was edited"):
        vl.resume(copy)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGKILL.")
def test_killed_within_a_long_run_it_goes_on_from_the_checkpoint(tmp_path):
    text = GRID.replace("30, 3000", "2_000_000").replace("seeds = 4", "seeds = 2")
    (tmp_path / "plan.toml").write_text(text)
    whole, folder = vl.sweep(text, out=tmp_path / "whole", plots=False), tmp_path / "killed"
    options = ["--out", str(folder), "--jobs", "1", "--checkpoint-seconds", "0"]
    command = [sys.executable, "-m", "valuelab", "sweep", str(tmp_path / "plan.toml"), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while (
            process.poll() is None and not (folder / "checkpoints/1/checkpoint-previous.safetensors").exists()
        ):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert len(table(folder)) == 1
    assert any(Path(folder, "checkpoints/1").glob("*.safetensors"))
    assert_same(vl.resume(folder, plots=False), whole)
    assert not (folder / "checkpoints").exists()


CORRIDOR = """
import gymnasium as gym

class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell = max(0, self.cell + 2 * int(action) - 1)
        return self.cell, 5.0 if self.cell == 3 else -0.1, self.cell == 3, False, {}
"""


def test_a_sweep_on_your_own_environment_owns_up_to_its_guess_and_refuses_a_changed_one(tmp_path):
    file, folder = tmp_path / "corridor.py", tmp_path / "out"
    file.write_text(CORRIDOR)
    (tmp_path / "plan.toml").write_text(
        'env = "corridor.py"\nseeds = 1\nfresh_seeds = 1\n[grid]\nsteps = [9, 500]'
    )
    done = vl.sweep(tmp_path / "plan.toml", out=folder, jobs=1, plots=False)
    for findings in (done.findings(), done.winner.findings()):
        assert any(sentence.startswith("Success is a guess") for sentence in findings)
    (folder / "results.csv").write_bytes(b"".join((folder / "results.csv").read_bytes().splitlines(True)[:2]))
    file.write_text(CORRIDOR.replace("5.0", "50.0"))
    with pytest.raises(vl.ValuelabError, match="changed"):
        vl.resume(folder, env=str(file), jobs=1)
    file.write_text(CORRIDOR)
    assert vl.resume(folder, env=str(file), jobs=1).best == done.best
