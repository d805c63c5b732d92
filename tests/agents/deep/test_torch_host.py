import subprocess
import sys

import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.training.trainer import Trainer

torch = pytest.importorskip("torch")
nn = torch.nn

MAZE = "S.B..G"
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def perceptron(shape, outputs):
    return nn.Sequential(nn.Linear(shape[0], 8), nn.ReLU(), nn.Dropout(0.5), nn.Linear(8, outputs))


def quick(network, **settings):
    return vl.DQN(network=network, **{"steps": 300, "warmup_steps": 50, "trials": 0} | settings)


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_step_for_step_what_the_built_in_network_learns(device):
    options = {
        "dueling": True,
        "n_step": 2,
        "max_gradient_norm": 0.5,
        "target_share": 0.5,
        "target_every": 20,
    }
    built_in = Trainer(open_task(MAZE), quick(None, hidden=(8,), **options), 0)
    first, module = built_in.policy.learned(), perceptron((8,), 5)
    weights = {"0.weight": np.hstack([first["0.weight"], first["0.one_hot"]]), "0.bias": first["0.bias"]}
    weights |= {"3.weight": first["1.weight"], "3.bias": first["1.bias"]}
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    hosted = Trainer(open_task(MAZE), quick(module, device=device, **options), 0)
    draws = [trainer.policy.learner.sampler.rng.bit_generator for trainer in (built_in, hosted)]
    draws[1].state = draws[0].state

    list(built_in.chunks()), list(hosted.chunks())
    ours, theirs = built_in.finish(), hosted.finish()
    assert np.abs(ours.learned["1.weight"] - first["1.weight"]).max() > 0.01
    np.testing.assert_allclose(theirs.learned["module.3.weight"], ours.learned["1.weight"], atol=1e-4)
    np.testing.assert_allclose(theirs.q_table, ours.q_table, atol=1e-2)


def test_seeds_repeat_at_any_number_of_jobs_and_the_global_generator_is_left_alone():
    before = torch.get_rng_state()
    alone, together = (vl.compare(MAZE, [quick(perceptron)], seeds=2, jobs=jobs).runs for jobs in (1, 2))
    assert torch.equal(torch.get_rng_state(), before)
    np.testing.assert_array_equal([run.q_table for run in alone], [run.q_table for run in together])
    assert not np.array_equal(alone[0].q_table, alone[1].q_table)


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_repeats_with_convolutions(device):
    def convolutional(shape, outputs):
        picture = nn.Linear(shape[0], 3 * 16 * 16), nn.Unflatten(1, (3, 16, 16))
        layers = nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.Flatten()
        return nn.Sequential(*picture, *layers, nn.Linear(64 * 12 * 12, outputs))

    first, second = (vl.train(MAZE, quick(convolutional, device=device, steps=80)) for _ in range(2))
    np.testing.assert_equal(first.learned, second.learned)


def test_a_module_is_copied_and_its_frozen_weights_stay_as_they_are():
    module = perceptron((8,), 4)
    module[0].requires_grad_(False)
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    learned = vl.train(MAZE, quick(module)).learned
    assert module.training
    assert all(torch.equal(module.state_dict()[name], tensor) for name, tensor in before.items())
    assert [np.array_equal(learned[f"module.{name}"], before[name]) for name in before] == [
        True,
        True,
        False,
        False,
    ]


def test_a_saved_run_loads_without_the_module_and_acts_with_it(tmp_path):
    run = vl.train(MAZE, quick(perceptron))
    loaded = vl.load(run.save(tmp_path / "run", plots=False))
    assert loaded.grade.gap == run.grade.gap
    with pytest.raises(vl.ValuelabError, match=r"'perceptron'.*Supply it again"):
        loaded.act((0, 0, 0))
    loaded.agent = loaded.agent.replace(network=perceptron)
    np.testing.assert_array_equal(loaded.q_table, run.q_table)


def test_a_picture_arrives_in_its_own_shape_scaled_to_one():
    low, seen = np.zeros(12), []
    spaces = Spaces(2, low, low + 255, low == 0, (2, 2, 3), 10)
    module = nn.Sequential(nn.Flatten(), nn.Linear(12, 2))
    module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].clone()))
    learner = quick(module).build(spaces, 1, np.random.default_rng(0))
    learner.values(Observation(0, np.arange(12.0), None))
    np.testing.assert_allclose(seen[-1], np.arange(12).reshape(1, 2, 2, 3) / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": nn.Linear(3, 4)}, r"shape \(batch, 8\) into \(batch, 4\), but it failed"),
        ({"network": nn.Linear(8, 4), "dueling": True}, r"\(batch, 5\), but it gave \(2, 4\)"),
        ({"network": nn.Linear(8, 4).requires_grad_(False)}, "cannot learn"),
        ({"network": lambda: None}, r"a function of \(shape, outputs\)"),
        ({"network": lambda shape, outputs: 3}, "but it made"),
        ({"network": 3}, "must be a torch.nn.Module"),
        ({"network": perceptron, "device": "abacus"}, "cannot use the device 'abacus'"),
        ({"device": "cuda"}, "built-in network runs on the CPU"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.train(MAZE, vl.DQN(**settings))


def test_pytorch_is_needed_only_for_a_network_of_ones_own():
    script = """
import sys
sys.modules["torch"] = None
import valuelab as vl
print(vl.train("SG", "dqn", steps=10).steps)
vl.train("SG", vl.DQN(network=max))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "10\n"
    assert "ValuelabError: A network of your own needs the torch extra" in result.stderr
