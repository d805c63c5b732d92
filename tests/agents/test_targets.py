import numpy as np

from valuelab.agents.targets import double_q_target, one_step_target, q_target, td_target
from valuelab.envs.steps import Step

VALUES, OTHERS = np.array([1.0, 6.0, 4.0]), np.array([10.0, 20.0, 30.0])
NOT_THE_BEST = np.array([True, False, True])


def test_one_step_adds_the_discounted_next_value():
    assert one_step_target(Step(None, 0, 2.0, None, False, True), 0.5, 10) == 7


def test_q_learning_takes_the_best_allowed_value():
    assert q_target(2, 0.5, VALUES, None) == 5
    assert q_target(2, 0.5, VALUES, NOT_THE_BEST) == 4


def test_double_q_learning_chooses_with_one_and_values_with_the_other():
    assert double_q_target(2, 0.5, VALUES, OTHERS, None) == 12
    assert double_q_target(2, 0.5, VALUES, OTHERS, NOT_THE_BEST) == 17


def test_a_terminal_state_adds_nothing_whatever_its_value():
    assert td_target(2, 0, np.inf) == 2
    assert q_target(2, 0, VALUES, np.zeros(3, bool)) == 2
