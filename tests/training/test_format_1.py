"""Folders that the first release saved. Never write them anew.

Each zip holds a stopped command, and expected.json: what that release said of each run, as saved and resumed.
"""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import valuelab as vl
from valuelab import jit
from valuelab.envs import resolve
from valuelab.grading import grade
from valuelab.mdp.grade import Grade
from valuelab.training import policy

CASES = Path(__file__).parent.parent / "cases"
SAVED = CASES / "format-1"
OWN = {name: f"{SAVED / 'agents.py'}:{name}" for name in ("Homespun", "Averaging", "Hopeful")}
FOLDERS = ["maze", "own", "reach", "blackjack", "bias", "torch"]


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    """The same loop as plain Python, which spares compiling it for every agent."""
    monkeypatch.setattr(jit, "bind", lambda kernel, *_, **__: getattr(kernel, "py_func", kernel))
    monkeypatch.setattr(policy, "_BOUND", {})


def unpacked(name, folder):
    """What was expected of it, and the code that has to be named again."""
    shutil.unpack_archive(SAVED / f"{name}-stopped.zip", folder)
    code = {"env": f"{CASES / 'faults' / 'continuous.py'}:Reach"} if name == "reach" else {}
    if name == "torch":
        pytest.importorskip("torch")
        code["network"] = runpy.run_path(str(SAVED / "agents.py"))["linear"]
    return json.loads((folder / "expected.json").read_bytes()), code


def assert_is_as(run, told):
    assert (run.outcome.status, run.steps, run.episodes) == (told["status"], told["steps"], told["episodes"])
    values = [run.values(observation) for observation in told["observations"]]
    np.testing.assert_allclose(values, told["values"], atol=1e-5 if run.agent.name == "dqn" else 1e-12)
    assert [run.act(observation) for observation in told["observations"]] == told["actions"]


@pytest.mark.parametrize("name", FOLDERS)
def test_each_run_opens_and_acts_as_it_did(name, tmp_path):
    expected, code = unpacked(name, tmp_path)
    for place, told in expected["saved"].items():
        assert_is_as(vl.load(tmp_path / place, agent=OWN.get(place.removesuffix("-seed0")), **code), told)


@pytest.mark.parametrize("name", FOLDERS)
def test_each_run_resumes_from_its_checkpoint_to_the_same_end(name, tmp_path, capsys, monkeypatch):
    if name in ("reach", "blackjack"):  # Exploring and sampling a grade are slow, and decide no value.
        monkeypatch.setattr(resolve, "_EXPLORING_SECONDS", 0.1)
        monkeypatch.setattr(grade, "grade", lambda *_: Grade())
    expected, code = unpacked(name, tmp_path)
    assert list(tmp_path.rglob("checkpoint.safetensors"))
    agents = list(OWN.values()) if name == "own" else None
    runs = vl.resume(tmp_path, agent=agents, jobs=1, plots=False, **code).runs
    assert "damaged" not in capsys.readouterr().err
    assert [run.agent.name for run in runs] == list(expected["resumed"])
    for run in runs:
        assert_is_as(run, expected["resumed"][run.agent.name])
        assert np.isnan(run.curves.greedy_return[:1]).all()  # A run from its seed would have measured it.


def test_a_planner_opens_as_a_subclass_that_has_no_exploration(tmp_path):
    class Patient(vl.ValueIteration):
        name = "value-iteration"

    told = unpacked("maze", tmp_path)[0]["saved"]["value-iteration-seed0"]
    file = tmp_path / "value-iteration-seed0" / "run.json"
    file.write_text(file.read_text().replace('"own": false', '"own": true'))
    assert_is_as(vl.load(file.parent, agent=Patient), told)
