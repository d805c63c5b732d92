import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.indexer import Indexer
from valuelab.envs.model_task import ModelTask
from valuelab.mdp.model import Model


def gamble():
    """From either start: take 1 and end, or a one-in-four chance of 8. The last outcome is padding."""
    return Model(
        next_state=np.array([[[3, 3, 3], [2, 3, 0]]] * 2),
        chance=np.array([[[1, 0, 0], [0.25, 0.75, 0]]] * 2),
        reward=np.array([[[1, 0, 0], [8, 0, 99]]] * 2),
        allowed=np.array([[True, True], [True, False]]),
        start=np.array([0.2, 0.8]),
        max_steps=10,
        has_goal=True,
    )


def test_the_simulator_samples_starts_and_outcomes_at_their_chances():
    task = ModelTask("gamble", gamble())
    env, starts, rewards = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), True), [], []
    for _ in range(3000):
        env.reset()
        starts.append(env.observe().row)
        reward, terminated, _ = env.step(1)
        assert terminated
        assert env.succeeded() == (reward == 8)
        rewards.append(reward)
    assert np.mean(starts) == pytest.approx(0.8, abs=0.03)
    assert set(rewards) == {0, 8}
    assert np.mean(rewards) == pytest.approx(2, abs=0.25)


def test_a_mask_holds_in_training_and_in_the_grade():
    run = vl.train(ModelTask("gamble", gamble()), steps=20_000)
    assert run.learned["tries"][1, 1] == 0
    assert run.grade.value == run.grade.optimal_value == pytest.approx(0.2 * 2 + 0.8 * 1)


@pytest.mark.parametrize("observations", [[0, -1], [0, 0.5], [0, 7]])
def test_observations_that_no_table_could_index_are_refused(observations):
    with pytest.raises(vl.ValuelabError, match="whole numbers"):
        ModelTask("gamble", gamble(), observations=observations, sizes=2)
