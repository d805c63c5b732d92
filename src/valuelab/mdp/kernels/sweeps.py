"""In-place Bellman backups, of just those states whose successors have moved."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import hot_kernel
from valuelab.mdp.kernels.bellman import Bellman
from valuelab.mdp.kernels.graph import Predecessors


class Sweeps(NamedTuple):
    predecessors: Predecessors
    order: Ints
    due: Ints  # [state]: in how many more sweeps it must be backed up: 0, 1 or 2.
    moved: Ints  # The states that the latest sweep moved.
    moved_rows: Bellman  # Their best actions' outcomes, side by side in memory.

    @classmethod
    def over(cls, bellman: Bellman, predecessors: Predecessors, order: Ints) -> "Sweeps":
        size, outcomes = len(order), bellman.chance.shape[2]
        shape = size, 1, outcomes
        rows = Bellman(np.empty(shape, np.uint32), np.empty(shape), np.empty((size, 1)), bellman.gamma)
        return cls(
            predecessors, order.astype(np.uint32), np.ones(size, np.int8), np.empty(size, np.uint32), rows
        )


@hot_kernel
def sweep(bellman: Bellman, job: Sweeps, values: Floats, policy: Ints, slack: float, repeats: int) -> int:
    """Back up each due state, and return how many moved by more than the slack.

    Those then repeat their backups with the action fixed, which costs a tenth as much: this is
    modified policy iteration (Puterman and Shin, 1978).
    """
    count = 0
    for state in job.order:
        if not job.due[state]:
            continue
        job.due[state] -= 1
        best, choice = -np.inf, 0
        for action in range(bellman.chance.shape[1]):
            value = bellman.action_value(values, state, action)
            best, choice = max(best, value), action if value > best else choice
        if abs(best - values[state]) > slack:
            values[state], policy[state], job.moved[count], job.due[state] = best, choice, state, 1
            for source in job.predecessors.of(state):
                job.due[source] = 2
            rows = job.moved_rows
            rows.reward[count, 0] = bellman.reward[state, choice]
            for outcome in range(bellman.chance.shape[2]):
                rows.chance[count, 0, outcome] = bellman.chance[state, choice, outcome]
                rows.next_state[count, 0, outcome] = bellman.next_state[state, choice, outcome]
            count += 1
    for _ in range(repeats):
        for row in range(count):
            values[job.moved[row]] = job.moved_rows.action_value(values, row, 0)
    return count
