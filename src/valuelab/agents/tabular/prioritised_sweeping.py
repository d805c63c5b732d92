"""Prioritised sweeping (Moore and Atkeson, 1993; Sutton and Barto, 2018, section 8.4).

Update the value that the learned model says is furthest out, then queue the actions that lead to it.
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.experience import NONE, Experience, ModelBasedAgent
from valuelab.agents.tabular.priority_queue import PriorityQueue
from valuelab.agents.tabular.table import Table
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled, index


@compiled
class SweepingLearner(NamedTuple):
    table: Table
    gamma: float
    planning_steps: int
    model: Experience
    queue: PriorityQueue  # Of row × actions + action.

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        self.model.record(step)
        loss = self._update(step.state.row, step.action)
        for _ in range(self.planning_steps):
            if self.queue.length[0] == 0:
                break
            row, action = divmod(self.queue.pop(), self.table.q.shape[1])
            self._update(index(row), index(action))
        return loss

    def _update(self, row: int, action: int) -> float:
        q, model = self.table.q, self.model
        before = model.value(q, row)
        loss = model.update(self.table, self.gamma, row, action)
        if model.value(q, row) != before:
            outcome = model.first_into[row]
            while outcome != NONE:
                source, move = index(model.row[index(outcome)]), index(model.action[index(outcome)])
                error = model.target(q, self.gamma, source, move) - q[source, move]
                self.queue.offer(index(source * q.shape[1] + move), abs(error))
                outcome = model.next_into[index(outcome)]
        return loss


class PrioritisedSweeping(ModelBasedAgent):
    """Dyna-Q that works backwards from each surprise."""

    name = "prioritised-sweeping"
    cost = 8

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> SweepingLearner:
        model, queue = Experience.of(rows, spaces.actions), PriorityQueue.of(rows * spaces.actions)
        return SweepingLearner(self.new_table(spaces, rows), self.gamma, self.planning_steps, model, queue)
