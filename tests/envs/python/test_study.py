import coursework
import gymnasium as gym
import numpy as np
import pytest
from coursework import COURTYARD, Clean, Totalling, scattered

import valuelab as vl
from valuelab.envs.resolve import open_task


def codes(env, **layout):
    return {finding.code for finding in vl.check(env, env_args=layout)}


def as_maze(size, pits):
    rows = [["H" if (row, col) in pits else "." for col in range(size)] for row in range(size)]
    rows[0][0], rows[-1][-1] = "S", "G"
    return vl.load_maze("\n".join(map("".join, rows)), goal_reward=10, step_reward=-0.1)


def test_the_courtyard_is_graded_on_its_true_optimum():
    grade = vl.train(COURTYARD, gamma=0.9, steps=5000).grade
    assert grade.optimal_value == pytest.approx(5.31441)
    assert (grade.gap, grade.success_rate, grade.exact) == (0, 1, False)


def test_every_state_of_a_large_grid_with_pits_is_found():
    pits = scattered(30, share=0.25)
    ours, known = vl.solve(Clean(size=30, pits=pits, limit=1000)), vl.solve(as_maze(30, pits))
    assert (ours.states, ours.optimal_value) == (known.states, pytest.approx(known.optimal_value))


def test_a_random_environment_is_measured_and_raises_no_alarm():
    task = open_task(gym.Wrapper(gym.make("FrozenLake-v1")))
    assert vl.solve(task).optimal_value == pytest.approx(0.54203, abs=0.03)
    assert task.truth.grid.letters.tobytes() == b"S....H.H...HH..G"
    assert vl.check(task) == []


def test_equally_likely_starts_give_the_true_optimum():
    lengths = np.arange(4, 9)
    assert vl.solve(coursework.AnyStart(pits=())).optimal_return == pytest.approx(10 - 0.1 * lengths.mean())


@pytest.mark.parametrize("kind", ["Clean", "Numbered", "Named"])
def test_a_grid_is_recognised_however_the_place_is_given(kind):
    grid = open_task(getattr(coursework, kind)(walls=[(0, 3)])).truth.grid
    assert [row.tobytes() for row in grid.letters] == [b"S..#.", b".H...", b"...H.", b".....", b"....G"]
    assert grid.action_names == ("up", "down", "left", "right")


def test_hidden_state_means_sampled_grades_but_still_a_map():
    run = vl.train(coursework.Coin, steps=3000)
    assert (run.grade.optimal_value, run.grade.exact) == (None, False)
    assert run.policy_map().cells == 22
    assert run.policy_map().optimal_action_values is None


def test_a_model_that_the_trained_policy_refutes_is_dropped():
    class Drifting(Clean):
        def pay(self):
            return super().pay() * self.rates[0]

    Drifting.rates = [1]
    task = open_task(Drifting)
    Drifting.rates[0] = 2
    grade = vl.train(task, steps=3000).grade
    assert (grade.gap, grade.mean_return) == (None, pytest.approx(2 * 9.2))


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


def test_cliff_walking_lacks_only_a_step_limit():
    assert codes("CliffWalking-v1") == codes("CliffWalkingSlippery-v1") == {"no-step-limit"}


def test_a_maze_is_checked_on_its_model():
    assert codes("forest") == {"hidden-state"}
    assert codes("forest", badges="respawn") == {"reward-loop"}


@pytest.mark.parametrize("first", [0, 1, 3])
def test_cells_may_be_counted_from_any_number(first):
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    counted = gym.spaces.Discrete(16, start=first)
    grid = open_task(gym.wrappers.TransformObservation(lake, lambda cell: cell + first, counted)).truth.grid
    assert [row.tobytes() for row in grid.letters] == [b"S...", b".H.H", b"...H", b"H..G"]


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
