import types
from pathlib import Path

import coursework
import gymnasium as gym
import numpy as np
import pytest
from coursework import COURTYARD, Clean, Totalling

import valuelab as vl
from valuelab.envs.resolve import open_task

FAULTS = Path(__file__).parents[3] / "cases" / "faults"


def codes(env, **layout):
    return {finding.code for finding in vl.check(env, env_args=layout)}


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (Clean(), set()),
        (Clean(limit=8), set()),
        (Clean(limit=3000), set()),
        (coursework.NoisyPay(), set()),
        (Clean(limit=None), {"no-step-limit"}),
        (Clean(limit=5), {"unreachable-goal"}),
        (Clean(walls=[(3, 4), (4, 3)]), {"unreachable-goal"}),
        (Clean(toll=2, prize=3), {"short-sighted"}),
        (coursework.Fountain(), {"reward-loop"}),
        (coursework.Coin(), {"hidden-state"}),
        (coursework.Coin(slip=0.2), {"hidden-state"}),
        (coursework.Forgetful(), {"hidden-state"}),
        (coursework.Door(size=10), {"hidden-state"}),
        (coursework.Ransom(size=10), {"hidden-state"}),
        (Totalling(Clean()), {"cumulative-reward"}),
        (Totalling(coursework.Coin()), {"cumulative-reward", "hidden-state"}),
        (Totalling(gym.make("CartPole-v1")), {"cumulative-reward"}),
        (coursework.OneArray(), {"aliased-observation", "space-mismatch"}),
        (coursework.OwnGenerator(slip=0.2), {"ignores-seed"}),
        (coursework.Old(), {"old-api", "ignores-seed", "space-mismatch"}),
    ],
    ids=lambda value: "+".join(sorted(value)) if isinstance(value, set) else type(value).__name__,
)
def test_each_fault_is_found_and_no_other(env, expected):
    assert codes(env) == expected


def test_the_courtyards_habits_and_its_bug_are_named():
    habits = {"aliased-observation", "space-mismatch", "old-api", "ignores-seed", "no-step-limit"}
    assert codes(COURTYARD) == habits
    assert codes(COURTYARD, toll=0.1, running_total=True) == habits | {"cumulative-reward"}


def test_the_evidence_names_what_is_hidden():
    (finding,) = vl.check(coursework.Ransom())
    assert "had been at (0, 4)" in finding.message


@pytest.mark.parametrize(
    "name", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "Blackjack-v1", "CartPole-v1", "MountainCar-v0"]
)
def test_gymnasiums_own_environments_raise_no_alarm(name):
    assert codes(name) == set()


def test_exploring_blackjack_raises_no_alarm():
    assert codes(gym.Wrapper(gym.make("Blackjack-v1"))) == set()


def test_cliff_walking_lacks_only_a_step_limit():
    assert codes("CliffWalking-v1") == codes("CliffWalkingSlippery-v1") == {"no-step-limit"}


def test_a_maze_is_checked_on_its_model():
    assert codes("forest") == {"hidden-state"}
    assert codes("forest", badges="respawn") == {"reward-loop"}


class MovesItsStart:
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.start = np.array([0])

    def reset(self):
        self.place = self.start
        return self.place

    def step(self, action):
        self.place[0] = np.clip(self.place[0] + (-1, 1)[action], 0, 4)
        return self.place, -1.0, self.place[0] == 4, {}


def test_a_reset_that_stays_at_the_ending_is_no_random_start():
    task = open_task(MovesItsStart)
    (finding,) = task.findings(0.99, thorough=False)
    assert finding.code == "hidden-state"
    assert "began where the one before had ended" in finding.message
    assert task.truth is None


def test_a_time_limit_reported_as_terminated_gets_its_own_fix():
    (finding,) = vl.check(coursework.Deadline())
    assert "If step 30 is a time limit, report it as truncated" in finding.message


def test_a_wrapper_that_remembers_past_episodes_does_not_ignore_the_seed():
    assert codes(gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))) == set()


def test_a_home_made_space_is_a_mismatch():
    env = Clean()
    env.observation_space = types.SimpleNamespace(n=25, contains=bool)
    assert codes(env) == {"space-mismatch"}


def test_a_step_counter_that_reset_forgets_is_blamed_on_reset():
    class Counting(Clean):
        count = 0

        def step(self, action):
            self.count += 1
            return *super().step(action)[:3], self.count >= 100, {}

    assert "Make reset() restore" in vl.check(Counting)[0].message


class TotalsInMud(Clean):
    """`+=` in the mud and at an ending, and `=` elsewhere."""

    def reset(self, **options):
        self.paid = 0.0
        return super().reset(**options)

    def pay(self):
        self.paid = self.paid * (self.cell[0] in (2, 4)) + super().pay() - (self.cell[0] == 2)
        return self.paid


@pytest.mark.parametrize("env", [str(FAULTS / "total_with_resets.py"), TotalsInMud()])
def test_a_total_that_some_moves_reset_is_no_hidden_state(env):
    assert codes(env) - {"no-step-limit"} == {"cumulative-reward"}
