import errno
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
from valuelab.experiments.sweep.table import Ledger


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
    add = Ledger.add

    def add_until_full(ledger, *arguments):
        if ledger.done == 5:
            with ledger.path.open("ab") as file:
                file.write(b"7,1,ma")
            raise OSError(errno.ENOSPC, "No space left on device")
        add(ledger, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add", add_until_full)
        with pytest.raises(vl.ValuelabError, match="valuelab resume"):
            vl.sweep(whole.path / "sweep.toml", out=tmp_path, plots=False)
    main(["resume", str(tmp_path), "--no-plots"])
    assert_same(vl.Sweep.load(tmp_path), whole)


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
