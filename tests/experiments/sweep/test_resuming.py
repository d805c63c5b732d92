import csv
import errno
import json
import re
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

CASES = Path(__file__).parents[2] / "cases"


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
def test_a_log_cut_anywhere_resumes_to_the_same(whole, copy, kept):
    content = (copy / "log.jsonl").read_bytes()
    (copy / "log.jsonl").write_bytes(content[: int(kept * len(content))])
    (copy / "winner/results.csv").unlink()
    next((copy / "winner").glob("*/run.json")).unlink()
    with pytest.raises(vl.ValuelabError, match="not finished"):
        vl.Sweep.load(copy)
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_full_disk_is_explained_and_loses_nothing(whole, tmp_path, monkeypatch):
    add = ResultsTable.add

    def add_until_full(results, *arguments):
        if results.done == 5:
            with results.path.with_name("log.jsonl").open("ab") as file:
                file.write(b'{"run": 7, "var')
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
    (copy / "log.jsonl").unlink()
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_saved_winner_of_another_agent_is_cleared_away(whole, copy):
    labels = copy / "winner/labels.json"
    labels.write_text(labels.read_text().replace("q-learning", "sarsa"))
    for place in list((copy / "winner").glob("q-learning-*")):
        place.rename(place.with_name(place.name.replace("q-learning", "sarsa")))
    (copy / "log.jsonl").unlink()
    vl.resume(copy, plots=False)
    assert_same(vl.Sweep.load(copy), whole)
    assert not list((copy / "winner").glob("sarsa-*"))


def test_results_csv_is_only_output(whole, copy):
    (copy / "results.csv").write_text("my,own\nnotes,here\n")
    assert repr(vl.Sweep.load(copy)) == repr(whole)
    assert_same(vl.resume(copy), whole)


@pytest.mark.parametrize("cell", [b"NaN", b"1e999", b'"[[1]]"', b"[" * 5000, b"\xff"], ids=range(5))
def test_a_line_with_an_unreadable_score_is_owned_up_to_and_trained_again(whole, copy, cell):
    file = copy / "log.jsonl"
    file.write_bytes(re.sub(rb'(?<="gap": )[^,]*', lambda _: cell, file.read_bytes(), count=1))
    with pytest.raises(vl.ValuelabError, match=r"unreadable lines in log\.jsonl: 1"):
        vl.Sweep.load(copy)
    assert_same(vl.resume(copy, plots=False), whole)


def test_a_line_that_contradicts_the_others_is_refused(whole, copy):
    lines = [json.loads(line) for line in (copy / "log.jsonl").read_text().splitlines()]
    min(lines, key=lambda line: line["run"])["varied"]["learning_rate"] = 0.777
    (copy / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(vl.ValuelabError, match="run 1 does not fit"):
        vl.Sweep.load(copy)


def test_a_table_of_format_1_saved_again_by_a_spreadsheet_reads_the_same(tmp_path):
    folder = shutil.copytree(CASES / "sweep-format-1", tmp_path / "copy")
    file, before = folder / "results.csv", repr(vl.Sweep.load(folder))
    rows = csv.reader(file.read_text("utf-8-sig").replace("false", "FALSE").splitlines())
    with file.open("w", newline="") as again:
        csv.writer(again, quoting=csv.QUOTE_ALL).writerows(rows)
    assert repr(vl.Sweep.load(folder)) == before
    file.write_bytes(file.read_bytes().replace(b'"FALSE"', b"\xff", 1))
    with pytest.raises(vl.ValuelabError, match=r"unreadable lines in results\.csv: 1"):
        vl.Sweep.load(folder)


def test_a_sweep_of_format_1_stopped_within_a_run_ends_as_it_would_have(tmp_path, capsys):
    folder = shutil.copytree(CASES / "format-1/sweep-stopped", tmp_path / "copy")
    resumed = vl.resume(folder, plots=False)
    assert "damaged" not in capsys.readouterr().err
    shutil.copy(CASES / "format-1/sweep-ending.csv", tmp_path / "results.csv")
    rows = table(folder)
    assert [row["run"] for row in rows] == list("01234567")
    for old, new in zip(table(tmp_path)[:4], rows, strict=False):  # Those that it had begun.
        assert (new["gap"], new["episodes_taken"]) == (old["gap"], old["episodes_taken"])
    assert repr(vl.Sweep.load(folder)) == repr(resumed)


def test_a_saved_sweep_that_runs_an_agent_over_settings_that_it_lacks_is_finished_as_it_began(tmp_path):
    folder = shutil.copytree(CASES / "sweep-with-repeats", tmp_path / "copy")
    begun = table(folder)
    assert vl.resume(folder, plots=False).shape.runs == len(table(folder)) == 16
    assert all(old.items() <= new.items() for old, new in zip(begun, table(folder), strict=False))


def test_a_finished_sweep_of_format_1_opens_with_its_verdicts(tmp_path):
    folder = shutil.copytree(CASES / "sweep-format-1", tmp_path / "copy")
    saved, opened = table(folder), vl.Sweep.load(folder)
    assert (opened.best, opened.measure.name) == ({"steps": 3000}, "value shortfall")
    assert "optimal in 2 of 2 runs" in " ".join(opened.findings())
    assert table(folder) == saved


def test_a_search_of_format_1_keeps_its_trials_and_runs_the_rest(tmp_path):
    folder = shutil.copytree(CASES / "search-format-1", tmp_path / "copy")
    begun, rows = table(folder), table(vl.resume(folder, plots=False).path)
    assert len(begun) < len(rows) == 28
    for old, new in zip(begun, rows, strict=False):
        assert new == old | {"optimal": str(float(old["gap"]) == 0).lower(), "judged_on": "value"}


def test_a_sweep_begun_without_plots_resumes_without(copy):
    vl.resume(copy)
    (copy / "winner/labels.json").unlink()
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
    (folder / "log.jsonl").write_bytes((folder / "log.jsonl").read_bytes().splitlines(True)[0])
    file.write_text(CORRIDOR.replace("5.0", "50.0"))
    with pytest.raises(vl.ValuelabError, match="changed"):
        vl.resume(folder, env=str(file), jobs=1)
    file.write_text(CORRIDOR)
    assert vl.resume(folder, env=str(file), jobs=1).best == done.best
