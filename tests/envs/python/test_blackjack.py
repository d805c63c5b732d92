import collections

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import BlackjackEnv
from scipy import stats

import valuelab as vl
from valuelab.envs.python.blackjack import is_blackjack
from valuelab.envs.python.hosting.loading import source_of
from valuelab.envs.resolve import open_task


@pytest.mark.parametrize(("arguments", "optimum"), [({}, -0.043113), ({"sab": False}, -0.046556)])
def test_the_known_optima(arguments, optimum):
    solution = vl.solve("Blackjack-v1", 1, arguments)
    assert solution.exact
    assert [solution.optimal_value, solution.optimal_return] == pytest.approx([optimum] * 2, abs=1e-6)


def test_a_natural_pays_half_as_much_again_unless_the_rules_are_the_books():
    def solved(**arguments):
        return vl.solve("Blackjack-v1", 1, arguments)

    plain, generous = solved(sab=False), solved(sab=False, natural=True)
    naturals = 2 * (1 / 13) * (4 / 13)
    wins = np.dot(plain.values[21, 1:, 1], [1] * 9 + [4]) / 13  # No 21 loses, so its value is its chance.
    assert generous.optimal_value - plain.optimal_value == pytest.approx(0.5 * naturals * wins)
    assert solved(sab=True, natural=True).optimal_value == solved().optimal_value
    assert solved().values[21, [1, 5, 10], 1] == pytest.approx([9 / 13, 1, 12 / 13])


def test_the_value_of_the_books_off_policy_example():
    hits = np.broadcast_to((np.arange(32) < 20)[:, None, None], (32, 11, 2))
    values = vl.evaluate("Blackjack-v1", np.stack([~hits, hits], axis=-1), 1)
    assert values.v[13, 2, 1] == pytest.approx(-0.27726, abs=2e-4)  # Theirs is a mean of 10⁸ games.


@pytest.mark.parametrize("arguments", [{"sab": True}, {"sab": False, "natural": True}])
@pytest.mark.parametrize("hand", [[1, 10], [1, 4, 6]])
def test_a_natural_and_a_drawn_21_look_alike_and_are_paid_as_gymnasium_pays_them(arguments, hand):
    truth, real = open_task("Blackjack-v1", arguments).truth, BlackjackEnv(**arguments)
    alike = (truth.observed_in() == [21, 10, 1]).all(axis=1)
    (state,) = np.flatnonzero(alike & ((truth.model.start > 0) == (len(hand) == 2)))
    real.reset(seed=0)
    paid = collections.Counter()
    for hidden in [*range(1, 10), 10, 10, 10, 10] * 150:
        real.player, real.dealer = list(hand), [10, hidden]
        paid[real.step(0)[1]] += 1
    chance, reward = truth.model.chance[state, 0], truth.model.reward[state, 0]
    expected = [paid.total() * chance[reward == amount].sum() for amount in paid]
    assert stats.chisquare(list(paid.values()), expected).pvalue > 1e-3


def test_a_run_earns_its_grade_in_a_plain_loop(tmp_path):
    run = vl.load(vl.train("Blackjack-v1", gamma=1, steps=50_000).save(tmp_path, plots=False))
    env, returns = gym.make("Blackjack-v1"), []
    env.reset(seed=0)
    for _ in range(6000):
        observation, is_over = env.reset()[0], False
        while not is_over:
            observation, reward, is_over, _, _ = env.step(run.act(observation))
        returns.append(reward)
    assert (run.grade.exact, run.grade.success_rate, run.q_table.shape) == (True, None, (32, 11, 2, 2))
    assert run.grade.mean_return == pytest.approx(np.mean(returns), abs=3 * stats.sem(returns))


def test_a_planner_is_optimal_and_a_function_is_given_tuples():
    run = vl.train("Blackjack-v1", "value-iteration", gamma=1)
    table = {seen: run.act(seen) for seen in np.ndindex(22, 11, 2)}
    assert run.grade.optimal
    assert vl.grade("Blackjack-v1", table.__getitem__, 1).optimal


def test_winning_can_be_named_as_the_goal():
    grade = vl.grade("Blackjack-v1", lambda seen: 1, 1, env_args={"success_reward": 1})
    assert (grade.success_rate, grade.mean_return) == (0, pytest.approx(-1))
    assert (
        0.3 < vl.grade("Blackjack-v1", lambda seen: 0, 1, env_args={"success_reward": 1}).success_rate < 0.4
    )


class Casino(BlackjackEnv):
    pass


def patched():
    env = BlackjackEnv()
    env._get_obs = lambda: (0, 0, 0)
    return env


@pytest.mark.parametrize("make", [Casino, patched, lambda: gym.Wrapper(gym.make("Blackjack-v1"))])
def test_other_rules_may_hide_in_a_subclass_or_a_wrapper(make):
    assert not is_blackjack(source_of(make, {}))
