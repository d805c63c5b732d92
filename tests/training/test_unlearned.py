import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.mdp.grade import Grade
from valuelab.training.diagnosis import learned_nothing


class Fading(gym.Env):
    """Whatever is done, each step pays less than the last, so the first trial is always the best."""

    observation_space, action_space, pay = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2), 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        self.pay -= 0.001
        return self.np_random.random(1, np.float32), self.pay, True, False, {}


def test_the_command_says_that_an_untrained_network_was_kept(capsys, tmp_path):
    main(
        ["train", "dqn", f"{__file__}:Fading", "--steps", "3000", "--no-plots", "--out", str(tmp_path / "a")]
    )
    said = "dqn learned nothing: the policy kept, from step 200, dates from before the first update."
    assert said in capsys.readouterr().out
    run = vl.load(tmp_path / "a")
    assert run.outcome.kept_step == 200
    assert np.nanargmax(run.curves.greedy_return) < np.nanargmin(run.curves.greedy_return)


@pytest.fixture(scope="module")
def learner():
    """Its first policy stays where it is, and its last goes to the goal."""
    return vl.train("S..G", vl.DQN(steps=6000), env_args={"max_steps": 20})


def test_a_run_that_learned_is_left_in_peace(learner):
    assert learner.curves.gap[0] > learner.grade.gap == 0
    assert learned_nothing("dqn", [learner]) is None


@pytest.mark.parametrize(("gain", "is_said"), [(0, True), (0.5, True), (2, False)])
def test_a_policy_within_chance_of_the_first_has_learned_nothing(learner, gain, is_said):
    mean = learner.curves.greedy_return[0] + gain
    grade = Grade(mean_return=mean, intervals={"mean_return": (mean - 1, mean + 1)}, judged_on="return")
    run = dataclasses.replace(learner, grade=grade, outcome=learner.outcome._replace(kept_step=None))
    said = "dqn learned nothing on 1 of 2 seeds: the policy kept is no better than the first."
    assert learned_nothing("dqn", [run, learner]) == (said if is_said else None)
