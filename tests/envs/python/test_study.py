import coursework
import gymnasium as gym
import numpy as np
import pytest
from coursework import COURTYARD, Clean, scattered

import valuelab as vl
from valuelab.envs.resolve import open_task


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
    assert task.truth
    Drifting.rates[0] = 2
    grade = vl.train(task, steps=3000).grade
    assert (grade.gap, grade.mean_return) == (None, pytest.approx(2 * 9.2))


@pytest.mark.parametrize("first", [0, 1, 3])
def test_cells_may_be_counted_from_any_number(first):
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    counted = gym.spaces.Discrete(16, start=first)
    grid = open_task(gym.wrappers.TransformObservation(lake, lambda cell: cell + first, counted)).truth.grid
    assert [row.tobytes() for row in grid.letters] == [b"S...", b".H.H", b"...H", b"H..G"]


def test_a_known_goal_holds_under_an_observation_wrapper():
    car = gym.wrappers.DiscretizeObservation(gym.make("MountainCar-v0"), bins=12)
    grade = vl.grade(open_task(car, seconds=0), lambda cell: 2 if cell % 12 >= 6 else 0)
    assert grade.mean_return > -200
    assert grade.success_rate == 1


def test_no_goal_is_called_unreached_where_hidden_state_may_hide_it():
    class Combination(Clean):
        """It opens to one sequence of actions, which exploring never finds."""

        def reset(self, **options):
            self.tried = []
            return super().reset(**options)

        def step(self, action):
            self.tried.append(action)
            cell, _, _, truncated, _ = super().step(action)
            return cell, -1 - self.steps % 2, self.tried == [3, 2] * 15, truncated, {}

    assert vl.train(Combination(pits=()), steps=100).grade.success_rate is None


def test_running_out_of_time_is_no_success():
    assert vl.train(coursework.Deadline(prize=0, pits=()), steps=100).grade.success_rate is None
    assert vl.train(coursework.Deadline(), steps=20_000).grade.success_rate == 1
