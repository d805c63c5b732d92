"""Whole runs of DQN, on mazes whose values are known."""

import numba
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.envs.spaces import Spaces
from valuelab.maze.generate import generate

RULES = {"step_reward": -1, "goal_reward": 11}


@pytest.mark.parametrize("options", [{}, {"dueling": True, "target_share": 0.1, "target_every": 10}])
@pytest.mark.parametrize("max_steps", [2, 100])
def test_it_learns_a_corridors_values_even_if_episodes_are_cut_short(options, max_steps):
    settings = {"gamma": 0.5, "steps": 20_000, "trials": 0, "max_gradient_norm": 10} | options
    run = vl.train("S.G", vl.DQN(**settings), env_args=RULES | {"max_steps": max_steps})
    np.testing.assert_allclose(run.q_table[0, :2], [[1, 1, 1, 4], [4, 4, 1, 10]], atol=0.05)


def test_it_learns_the_mean_of_a_rare_prize_and_not_its_median():
    rules = {"step_reward": 0, "slip": 0.2, "goal_reward": 100}
    run = vl.train("SG", vl.DQN(gamma=0, steps=100_000, trials=0, learning_rate_fall=1), env_args=rules)
    np.testing.assert_allclose(run.values((0, 0)), [10, 10, 0, 80], atol=3)


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_the_unit_of_reward_makes_no_difference(unit):
    agent = vl.DQN(steps=5000)
    usual = vl.train("S.G", agent, env_args=RULES)
    scaled = vl.train("S.G", agent, env_args={name: unit * reward for name, reward in RULES.items()})
    np.testing.assert_allclose(scaled.q_table / unit, usual.q_table, rtol=1e-6)


def test_the_defaults_solve_forest_and_a_saved_run_gives_the_same_values(tmp_path):
    run = vl.train("forest", "dqn")
    assert run.grade.gap < 0.02 * run.grade.optimal_value
    np.testing.assert_array_equal(vl.load(run.save(tmp_path / "run", plots=False)).q_table, run.q_table)


def test_the_defaults_solve_a_generated_maze():
    grade = vl.train(generate(10, badges=3, seed=7), "dqn").grade
    assert grade.gap < 0.01 * grade.optimal_value


def test_the_classic_preset_leaves_nothing_to_the_defaults():
    classic = vl.DQN.classic()
    own = vl.DQN.declared().keys() - vl.Agent.declared().keys() - {"network", "device"}
    chosen = classic.defaults(open_task("forest").spaces, 100).keys() - {"steps"}
    assert own | chosen <= vl.DQN.presets["classic"].keys()


@pytest.mark.parametrize(
    ("settings", "culprit"),
    [
        ({"replay_size": 10**11, "episodes": 1}, "replay_size"),
        ({"hidden": (8192,) * 20}, "hidden"),
        ({"hidden": (8192,) * 2, "batch_size": 65_536}, "batch_size"),
    ],
)
def test_absurd_memory_is_refused(settings, culprit):
    with pytest.raises(vl.ValuelabError, match=f"GiB. Choose a smaller {culprit}"):
        vl.train("forest", vl.DQN(**settings))


def test_the_default_replay_shrinks_to_fit_large_pictures():
    low = np.zeros(210 * 160 * 3)
    spaces = Spaces(4, low, low + 255, low == 0, (210, 160, 3), 1000, estimated_bounds=True, slow_steps=True)
    assert 8 * spaces.width * vl.DQN().suited_to(spaces, 1).replay_size <= 2**30


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="NumPy warns of the overflow.")
def test_divergence_names_the_learning_rate():
    with pytest.raises(vl.Diverged, match="Lower learning_rate"):
        vl.train("forest", vl.DQN(learning_rate=1e30))
