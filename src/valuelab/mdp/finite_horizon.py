"""The policy that earns most within the step limit, and the nearest to it that needs no clock."""

from typing import Any

import numpy as np

from valuelab.arrays import Ints
from valuelab.mdp.kernels.bellman import action_values, bellman_of
from valuelab.mdp.model import Model

MAX_STAGES = 2000  # With more steps left than this, a plan does as it would with this many.


def plan_by_steps_left(model: Model) -> Ints:
    """[steps left − 1, state], by backward induction. The last row holds for all that would follow it."""
    bellman = bellman_of(
        model, 1 - 1e-6
    )  # A trace of discounting keeps it from idling until the last moment.
    plan, values = [], np.zeros(model.states + 2)
    for _ in range(min(model.max_steps, MAX_STAGES)):
        q = action_values(bellman, values)
        plan.append(q.argmax(axis=1))
        values, before = np.append(q.max(axis=1), [0, 0]), values
        if abs(values - before).max() <= bellman.tolerance:
            break
    return np.array(plan)


def usual_actions(model: Model, plan: Ints) -> Ints:
    """The action that the plan most often takes in each state."""
    states, chance = np.arange(model.states), model.start
    taken = np.zeros(model.allowed.shape)
    for left in range(min(model.max_steps, MAX_STAGES), 0, -1):
        rows = states, plan[min(left, len(plan)) - 1]
        taken[rows] += chance
        onward = chance[:, None] * model.chance[rows]
        arrived: Any = np.bincount(model.next_state[rows].ravel(), onward.ravel(), model.ended + 1)
        chance = arrived[: model.states]
    return np.where(taken.any(axis=1), taken.argmax(axis=1), plan[-1])
