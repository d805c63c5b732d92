"""A `vl.Env` that lists its outcomes."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete

import valuelab as vl
from valuelab.envs.compiled import listed
from valuelab.envs.resolve import open_task


class Ice(vl.Env):
    """Five cells in a row. A step to the right may fall back to the start."""

    fall: float = 0.2

    def setup(self):
        self.observation_space, self.action_space = Discrete(5), Discrete(2)

    def start(self, rng):
        return 0

    def outcomes(self, state, action):
        there, falls = max(state + 2 * action - 1, 0), self.fall * action
        return [(1 - falls, there, -1.0, there == 4), (falls, 0, -1.0, False)]

    def is_goal(self, state):
        return state == 4


def ice(**members):
    return type("Ice", (Ice,), members)


def stepping(fall):
    def transition(self, state, action, rng):
        there = 0 if action and rng.random() < fall else max(state + 2 * action - 1, 0)
        return there, -1, there == 4

    return transition


def in_a_box(self):
    self.observation_space, self.action_space = Box(-1, 1, (1,)), Discrete(2)


FOUR_IN_A_ROW = -(0.8**-4 - 1) / 0.2
BOXED = {"setup": in_a_box, "observe": lambda self, state: state / 3 - 0.5}


@pytest.mark.parametrize("members", [{}, {"transition": stepping(0.2)}, BOXED], ids=list)
def test_it_is_solved_and_graded_exactly(members, tmp_path, capsys):
    run = vl.train(ice(**members), steps=50_000)
    assert (run.grade.exact, run.grade.optimal) == (True, True)
    assert (run.grade.mean_return, run.grade.success_rate) == pytest.approx((FOUR_IN_A_ROW, 1))
    again = vl.load(run.save(tmp_path, plots=False), env=ice(**members))
    assert again.act(again.make_env().reset()[0]) == 1
    vl.load(tmp_path, env=ice(**members), env_args={"max_steps": 9}).make_env()
    assert "has changed since" in capsys.readouterr().err


def test_other_odds_of_the_same_starts_are_a_change(tmp_path):
    def starting(first):
        return ice(start=vl.Env.start, starts=lambda self: [(first, 0), (1 - first, 3)])

    vl.train(starting(0.25), steps=100).save(tmp_path, plots=False)
    assert vl.load(tmp_path, env=starting(0.25)).grade.exact
    with pytest.raises(vl.ValuelabError, match="its starts"):
        vl.load(tmp_path, env=starting(0.5))


def test_starts_are_listed_too():
    env = ice(start=vl.Env.start, starts=lambda self: [(0.25, 0), (0.75, 3)])(fall=0)
    assert vl.solve(env).optimal_return == pytest.approx(-0.25 * 4 - 0.75)
    assert np.mean([env.reset(seed=seed)[0] == 3 for seed in range(400)]) == pytest.approx(0.75, abs=0.07)


def test_a_few_states_in_a_vast_space_each_get_a_row():
    def setup(self):
        self.observation_space, self.action_space = MultiDiscrete([1000] * 4), Discrete(2)

    run = vl.train(ice(setup=setup, observe=lambda self, state: (0, 0, 0, state)), "value-iteration")
    assert run.grade.mean_return == pytest.approx(FOUR_IN_A_ROW)


def test_a_board_is_drawn_as_one():
    class Board(vl.Env):
        def setup(self):
            self.observation_space, self.action_space = MultiDiscrete([2, 3]), Discrete(2)

        def start(self, rng):
            return 0, 0

        def outcomes(self, state, action):
            cell = min(state[0] + action, 1), min(state[1] + 1 - action, 2)
            return [(1, cell, -1, cell == (1, 2))]

    assert open_task(Board).moves() == [(0, 1), (1, 0)]


def test_past_the_limit_its_list_is_compiled_and_grades_are_sampled(monkeypatch):
    monkeypatch.setattr(listed, "MAX_OUTCOMES", 10)
    run = vl.train(vl.compiled(ice()), steps=50_000)
    assert not run.grade.exact
    assert run.grade.mean_return == pytest.approx(FOUR_IN_A_ROW, abs=0.3)
    assert "it lists over" in run.task.why_no_model


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"transition": stepping(0.3)},
            r"gave \(1, -1.0, False\) in [\d,]+ of 2,000 tries, where outcomes\(0, 1\)",
        ),
        ({"transition": lambda self, s, a, rng: (s, -2, False)}, r"which outcomes\(0, 0\) does not list"),
        ({"outcomes": lambda self, s, a: [(0.9, s, 0, False)]}, r"outcomes\(0, 0\) add up to 0.9, not to 1"),
        ({"outcomes": lambda self, s, a: [(2, s, 0, False), (-1, s, 0, True)]}, "negative probability"),
        ({"outcomes": lambda self, s, a: (1.0, s, 0, False)}, r"must return a list of \(probability, next"),
        ({"outcomes": lambda self, s, a: [(1, min(s + 1, 9), 0, False)]}, r"show \[5\], which is outside"),
        ({"outcomes": lambda self, s, a: 1 / s}, r"(?s)failed in outcomes\(0, 0\).*ZeroDivisionError"),
        ({"start": lambda self, rng: rng.integers(2)}, "draws its start at random. List the starts too"),
        ({"start": lambda self, rng: self.np_random.integers(2)}, "does not repeat itself"),
        ({"outcomes": lambda self, s, a: [(1, s, self.np_random.random(), False)]}, "does not repeat itself"),
        ({"starts": lambda self: [(1, 2)]}, r"which starts\(\) does not list"),
    ],
)
def test_a_wrong_list_gets_one_message(members, message):
    with pytest.raises(vl.ValuelabError, match=message):
        open_task(ice(**members))


def test_a_small_error_in_every_state_is_found_by_pooling(monkeypatch):
    def setup(self):
        self.observation_space, self.action_space = Discrete(1001), Discrete(1)

    def outcomes(self, state, action):
        return [(0.8, state + 1, 0, state == 999), (0.2, state, 0, False)]

    def transition(self, state, action, rng):
        return (state + 1, 0, state == 999) if rng.random() < 0.76 else (state, 0, False)

    with pytest.raises(vl.ValuelabError, match="gave outcome 1 of lists such as"):
        open_task(ice(setup=setup, outcomes=outcomes, transition=transition))
