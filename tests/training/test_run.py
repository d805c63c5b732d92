import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl


@pytest.fixture(scope="module")
def classic():
    return vl.train("forest", vl.QLearning.classic(), seed=0)


def test_acting_in_the_real_environment_earns_what_the_grade_says(classic):
    env, rewards, is_over = gym.make("valuelab:Maze-v0"), [], False
    observation, _ = env.reset(seed=0)
    while not is_over:
        observation, reward, is_over, truncated, _ = env.step(classic.act(observation))
        assert not truncated
        rewards.append(reward)
    assert sum(rewards) == pytest.approx(classic.grade.mean_return)
    assert rewards @ 0.9 ** np.arange(len(rewards)) == pytest.approx(classic.grade.value)
    assert classic.grade.value == pytest.approx(10.893091, abs=1e-6)


def test_the_table_is_indexed_by_the_observation(classic):
    assert classic.q_table.shape == (10, 10, 4)
    np.testing.assert_array_equal(classic.q_table[7, 8], classic.values((7, 8)))
    full = vl.train("SB.B\n...G", vl.QLearning(steps=50_000))
    assert full.q_table.shape == (2, 4, 2, 2, 4)
    # One step left of the second badge, with and without it; the goal lies just below it.
    assert full.q_table[0, 2, 1, 0, 3] == pytest.approx(1.95 + 0.99 * 49.95)
    assert full.q_table[0, 2, 1, 1, 3] == pytest.approx(-0.05 + 0.99 * 49.95)


@pytest.mark.parametrize("observation", [(10, 0), (-1, 0), (np.nan, 0), (1, 2, 0), 3, "a", (0.5, 1)])
def test_an_observation_from_elsewhere_is_refused(classic, observation):
    with pytest.raises(vl.ValuelabError, match="observ"):
        classic.act(observation)


def test_an_action_mask_is_honoured(classic):
    assert classic.act((0, 0)) == 3
    assert classic.act((0, 0), action_mask=[0, 1, 0, 0]) == 1


def test_a_table_that_would_not_fit_falls_back_to_the_position_and_a_sampled_grade():
    maze = "S" + "B" * 5 + "\n" + ("B" * 6 + "\n") * 5 + ".....G"
    run = vl.train(maze, vl.QLearning(steps=20_000))
    assert run.q_table.shape == (7, 6, 4)
    assert "position only" in " ".join(run.task.notes)
    assert (run.grade.exact, run.grade.gap) == (False, None)
    low, high = run.grade.intervals["mean_return"]
    assert low <= run.grade.mean_return <= high
    with pytest.raises(vl.ValuelabError, match="35 badges"):
        vl.train(maze, vl.QLearning(observe="full"))
