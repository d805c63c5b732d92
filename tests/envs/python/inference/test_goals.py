from pathlib import Path

import numpy as np
import pytest
from coursework import Clean, Totalling

import valuelab as vl
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import open_task

FAULTS = Path(__file__).parents[3] / "cases" / "faults"


class Exits(Clean):
    """Each ending pays its own reward, and any other step −1."""

    def __init__(self, pays, noise=0.0):
        super().__init__(size=4, pits=pays)
        self.pays, self.noise = pays, noise

    def pay(self):
        return self.pays.get(self.cell, -1.0) + self.noise * self.np_random.normal()


class Collecting(Exits):
    """The goal pays more with the coin, which the observation shows."""

    def show(self):
        return np.array([*self.cell, (2, 0) in {self.cell, *self.visited}])

    def pay(self):
        return super().pay() + (self.cell == self.goal) * self.show()[2] * self.pays[self.goal]


def goals(task):
    return np.argwhere(task.sketch.grid.letters == ord("G")).tolist()


@pytest.mark.parametrize(
    "env",
    [
        Exits({(0, 1): 1, (3, 3): 5}),
        Exits({(0, 1): 3e-9, (3, 3): 5e-9}),
        Exits({(0, 1): 1, (3, 3): 5}, noise=0.2),
        Exits({(0, 1): -10, (3, 3): -1}),
        Exits({(3, 3): -1}),
        Collecting({(3, 3): 0}),
    ],
)
def test_the_best_ending_is_the_goal_and_is_shown_as_a_guess(env):
    task = open_task(env)
    assert goals(task) == [[3, 3]]
    note = task.goal_guess
    assert note.startswith("Success is a guess:")
    assert note not in task.notes
    assert all(words in note for words in ("at (3, 3", "is_success", "success_reward", "success_at"))


def test_a_side_exit_is_no_success():
    grade = vl.train(Exits({(0, 1): 1, (3, 3): 5}), steps=5000).grade
    assert (grade.mean_return, grade.success_rate) == (1, 0)


def test_a_goal_counts_with_or_without_its_bonus():
    task = open_task(Collecting({(0, 1): 1, (3, 3): 5}))
    model = task.truth.model
    assert set(model.reward[model.next_state == model.won]) == {5, 10}


@pytest.mark.parametrize("pay", [-1, 0])
def test_no_guess_where_a_goal_and_a_pit_pay_alike(pay):
    task = open_task(Exits({(1, 1): pay, (3, 3): pay}))
    assert (task.has_goal, task.goal_guess) == (False, None)
    assert "(1, 1) and (3, 3) pay alike" in task.notes[0]
    assert vl.check(task) == []


def test_a_prize_in_an_environment_that_is_not_explored():
    assert "at least 50" in open_task(f"{FAULTS / 'continuous.py'}:Reach").goal_guess
    assert not open_task("CartPole-v1").has_goal


def test_a_goal_that_is_known_is_no_guess():
    task = open_task("MountainCar-v0")
    assert (task.has_goal, task.goal_guess) == (True, None)


class SetsAtAnEnding(Exits):
    def reset(self, **options):
        self.total = 0.0
        return super().reset(**options)

    def pay(self):
        self.total = super().pay() + self.total * (self.cell not in self.pays)
        return self.total


@pytest.mark.parametrize("build", [lambda pays: Totalling(Exits(pays)), SetsAtAnEnding])
@pytest.mark.parametrize(("actions", "is_success"), [([1] * 3 + [3] * 3, True), ([0] * 20 + [3], False)])
def test_running_totals_hide_neither_the_goal_nor_the_pit(build, actions, is_success):
    """Both totals are below 0, and the pit's is the last of a long fall."""
    task = open_task(build({(0, 1): -5, (3, 3): 2}))
    with task.hosting():
        env = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), needs_numbers=False)
        env.reset()
        assert [env.step(action)[1] for action in actions][-1]
        assert env.succeeded() == is_success


def test_a_walk_into_the_pit_is_called_poor():
    run = vl.train(str(FAULTS / "total_into_pit.py"), "q-learning", steps=30_000)
    assert (run.grade.mean_return, run.grade.success_rate) == (-6, 0)
    assert "reaches the goal in 0% of episodes" in " ".join(vl.diagnose(run))


def test_an_ending_that_pays_nearly_as_well_is_a_goal_too():
    assert goals(open_task(Exits({(0, 1): 8, (3, 3): 10}))) == [[0, 1], [3, 3]]
