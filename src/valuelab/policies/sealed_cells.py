"""A maze's sealed-off cells. They count for nothing in a grade, but a policy's picture shows them too."""

import functools
from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.mdp.grader import grader_of
from valuelab.mdp.model import Model
from valuelab.policies.imported import ImportedPolicy


class Marking(NamedTuple):
    """What a policy's marks are worked out from."""

    truth: Truth
    actions: Ints | Floats  # [state], or probabilities [state, action].
    optimal: Floats | None  # [state, action]; None where there is no finite optimum.


def with_sealed_cells(marking: Marking, policy: ImportedPolicy, gamma: float) -> Marking:
    """Extended to the sealed-off cells, unless there are none or the policy lacks an action for one."""
    if (extension := _extension(policy.task)) is None:
        return marking
    whole, sealed, sealed_model = extension
    actions = np.empty(whole.model.states, int)
    actions[~sealed] = marking.actions
    try:
        actions[sealed] = policy.decide(whole.observed_in(sealed), whole.model.allowed[sealed])
    except Exception:  # A user's function may raise anything where play cannot go.
        return marking
    solution = grader_of(sealed_model, gamma).solution
    if marking.optimal is None or solution is None:
        return Marking(whole, actions, None)
    optimal = np.empty(whole.model.allowed.shape)
    optimal[~sealed], optimal[sealed] = marking.optimal, solution.action_values
    return Marking(whole, actions, optimal)


def _closed_part(model: Model, kept: Bools) -> Model:
    """The model of some states that lead to no others, which spares solving the rest again."""
    count = int(kept.sum())
    renumbered = np.append(np.cumsum(kept) - 1, [count, count + 1])
    outcomes = renumbered[model.next_state[kept]], model.chance[kept], model.reward[kept]
    return Model(*outcomes, model.allowed[kept], np.eye(1, count)[0], max_steps=1, has_goal=True)


@functools.lru_cache(maxsize=2)
def _extension(task: Task) -> tuple[Truth, Bools, Model] | None:
    """The truth with states added for the floor that no play reaches, which those are, and their own model.

    None where there is no such floor. The others keep their order, since these never lead to them.
    """
    whole, truth = task.whole_map(), task.truth
    if not (whole and whole.grid and truth and truth.grid):
        return None
    is_added = ~np.isin(whole.grid.cell, truth.grid.cell)
    return whole, is_added, _closed_part(whole.model, is_added)
