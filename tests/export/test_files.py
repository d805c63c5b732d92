import functools
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main

SMALL = "S..B\n.#H.\n.B.G"
RUNS = {
    "table": (SMALL, vl.QLearning()),
    "binned": ("CartPole-v1", vl.QLearning(bins=4)),
    "classic": ("forest", vl.DQN.classic()),
    "one-hot": (SMALL, vl.DQN(dueling=True)),
    "no hidden layer": (SMALL, vl.DQN(hidden=(), dueling=True, reward_scale=0.3, observe="position")),
    "standardised": ("CartPole-v1", vl.DQN(dueling=True)),
}


@functools.cache
def trained(name):
    return vl.train(*RUNS[name], steps=1500)


def observations(spaces):
    """Continuous ones go past their bounds too."""
    rng, size = np.random.default_rng(0), (40, spaces.width)
    if spaces.counted.all():
        return rng.integers(spaces.low, spaces.high + 1, size)
    return (rng.normal(size=size) * (spaces.high - spaces.low) / 4).astype(np.float32)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("file", ["q.npy", "q.pt", "q.safetensors", "q.onnx"])
@pytest.mark.parametrize("name", RUNS)
def test_the_file_used_as_stated_gives_the_runs_values(name, file):
    pytest.importorskip({"q.npy": "numpy", "q.onnx": "onnx"}.get(file, "torch"))
    run = trained(name)
    if (name, file) == ("standardised", "q.npy"):
        with pytest.raises(vl.ValuelabError, match="continuous"):
            run.export(out=file)
        return
    q_values, seen = runpy.run_path(f"{run.export(out=file)}.py")["q_values"], observations(run.spaces)
    expected = np.array([run.values(one) for one in seen])
    assert expected.std() > 0
    np.testing.assert_allclose([q_values(one) for one in seen], expected, atol=1e-5 * abs(expected).max())


def test_the_classic_network_loads_into_the_textbook_sequential():
    torch, run = pytest.importorskip("torch"), trained("classic")
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    model = torch.nn.Sequential(linear(2, 16), relu(), linear(16, 16), relu(), linear(16, 4))
    model.load_state_dict(torch.load(run.export("torch"), weights_only=True))
    assert model(torch.tensor([7.0, 8.0])).tolist() == pytest.approx(run.values((7, 8)), abs=1e-5)


@pytest.mark.parametrize("name", RUNS)
def test_onnx_is_valid_and_takes_a_batch(name):
    onnx, run = pytest.importorskip("onnx"), trained(name)
    model, seen = onnx.load(run.export("onnx")), observations(run.spaces).astype(np.float32)
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    (values,) = (
        pytest.importorskip("onnx.reference").ReferenceEvaluator(model).run(None, {"observation": seen})
    )
    np.testing.assert_allclose(values, [run.values(one) for one in seen], atol=1e-5 * abs(values).max())


def test_the_command_exports_a_saved_run_into_its_folder(capsys):
    run = vl.train(SMALL, steps=500, out="run", plots=False)
    main(["export", "run", "--format", "numpy", "--json"])
    np.testing.assert_array_equal(np.load(json.loads(capsys.readouterr().out)["path"]), run.q_table)
    main(["export", "run", "--out", "new/q.safetensors"])
    assert "torch.nn.Linear(48, 4)" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["export", "run", "--out", "run/learned.safetensors"])


@pytest.mark.parametrize(
    ("format", "out", "message"),
    [
        ("onx", None, "Did you mean 'onnx'"),
        (None, "q.csv", "not a name for numpy"),
        ("numpy", "q.pt", "End it in .npy"),
        ("onnx", None, r'pip install -e "\.\[onnx\]"'),
        ("torch", None, r'pip install -e "\.\[torch\]"'),
    ],
)
def test_refusals(format, out, message, monkeypatch):
    run = trained("table")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(vl.ValuelabError, match=message):
        run.export(format, out)
    assert not list(Path().iterdir())


def test_a_name_without_a_suffix_is_a_folder():
    assert trained("table").export(out="new") == Path("new/policy.npy")


def test_values_too_large_for_float32_are_refused(tmp_path):
    run = vl.train("S.G", vl.QLearning(steps=10, initial_value=1e60))
    with pytest.raises(vl.ValuelabError, match="float32"):
        run.export(out=tmp_path / "q.safetensors")
    assert np.load(run.export(out=tmp_path / "q.npy")).max() == 1e60


class NeverUp(vl.Agent):
    tabular = True

    def setup(self, spaces, rows, rng):
        self.q = rng.integers(9, size=(rows, spaces.actions)).astype(float)
        self.q[:, 0] = -np.inf

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        pass


def test_an_action_that_a_table_rules_out_stays_so_in_onnx_and_is_refused_for_torch():
    pytest.importorskip("onnx")
    run = vl.train("S..\n..G", NeverUp, steps=10)
    q_values = runpy.run_path(f"{run.export('onnx')}.py")["q_values"]
    np.testing.assert_array_equal(q_values((1, 1)), run.values((1, 1)))
    with pytest.raises(vl.ValuelabError, match="not finite as float32"):
        run.export("torch")
