"""Every tabular and linear rule, compiled, on a tiny environment whose values are known."""

import numpy as np
import pytest
from stepping import END, probe, surely

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.agents.tabular.table import TabularAgent

# A gamble leads on to a state that pays 1 for ever, or to one whose prize is masked.
TASK = probe(
    [
        [[(0.5, 0, 1), (0.5, 0, 2)], surely(0.5, END)],
        [surely(1, 1), surely(9, END)],
        [surely(9, END), [(0.25, 4, END), (0.75, 0, END)]],
    ],
    allowed=[[1, 1], [1, 0], [0, 1]],
    max_steps=4,
)


@pytest.mark.parametrize("name", [name for name, cls in AGENTS.items() if issubclass(cls, TabularAgent)])
def test_a_rule_finds_the_true_values_through_chance_masks_and_the_step_limit(name):
    settings = {"gamma": 0.5, "steps": 300_000, "initial_value": 5, "epsilon_start": 0.5, "epsilon_end": 0.5}
    run = vl.train(TASK, name, **settings, patience=0 if "planning_steps" in AGENTS[name].declared() else 5)
    np.testing.assert_allclose(run.q_table, [[0.75, 0.5], [2, 5], [5, 1]], atol=0.06)
    assert run.grade.gap == 0
