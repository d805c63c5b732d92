import numpy as np
from stepping import seen

from valuelab.agents.targets import double_q_target, q_target, td_target
from valuelab.envs.steps import Step

VALUES, OTHERS = np.array([1.0, 6.0, 4.0]), np.array([10.0, 20.0, 30.0])
NOT_THE_BEST = [True, False, True]


def paying_2(allowed=None, terminated=False, truncated=False):
    return Step(seen(0), 0, 2.0, seen(1, allowed), terminated, truncated)


def test_one_step_adds_the_discounted_next_value():
    assert td_target(paying_2(truncated=True), 0.5, 10) == 7


def test_q_learning_takes_the_best_allowed_value():
    assert q_target(paying_2(), 0.5, VALUES) == (5, 6)
    assert q_target(paying_2(NOT_THE_BEST), 0.5, VALUES) == (4, 4)


def test_double_q_learning_chooses_with_one_and_values_with_the_other():
    assert double_q_target(paying_2(), 0.5, VALUES, OTHERS, None) == (12, 20)
    assert double_q_target(paying_2(NOT_THE_BEST), 0.5, VALUES, OTHERS, None) == (17, 30)


def test_double_q_learning_breaks_ties_at_random_only_with_a_generator():
    tied, rng = np.array([6.0, 1.0, 6.0]), np.random.default_rng(0)
    assert double_q_target(paying_2(), 0.5, tied, OTHERS, None) == (7, 10)
    assert {double_q_target(paying_2(), 0.5, tied, OTHERS, rng) for _ in range(20)} == {(7, 10), (17, 30)}


def test_a_terminal_state_adds_nothing_whatever_its_value():
    last = paying_2([False] * 3, terminated=True)
    assert td_target(last, 0.5, np.inf) == 2
    assert q_target(last, 0.5, VALUES) == double_q_target(last, 0.5, VALUES, OTHERS, None) == (2, 0)
