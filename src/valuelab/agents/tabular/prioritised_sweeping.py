"""Prioritised sweeping (Moore and Atkeson, 1993; Sutton and Barto, 2018, section 8.4).

Update the value that the learned model says has the largest error, then queue the actions that lead to it.
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.learned_model import NONE, ModelBasedAgent
from valuelab.agents.tabular.priority_queue import PriorityQueue
from valuelab.agents.update import Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled, index


@compiled
class PrioritisedSweeping(ModelBasedAgent):
    """Dyna-Q that works backwards from each surprise."""

    name = "prioritised-sweeping"
    cost = 8

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.queue = PriorityQueue.of(rows * spaces.actions)  # Of row × actions + action.

    def learn(self, step: Step, explorer: Explorer) -> Update:
        self.model.record(step)
        update, planned = self._update(step.state.row, step.action), 0
        while planned < self.planning_steps and self.queue.length[0]:
            row, action = divmod(self.queue.pop(), self.table.q.shape[1])
            self._update(index(row), index(action))
            planned += 1
        return update.first_of(1 + planned, update.loss)

    def _update(self, row: int, action: int) -> Update:
        q, model = self.table.q, self.model
        before = model.value(q, row)
        update = model.update(self.table, self.gamma, row, action)
        if model.value(q, row) != before:
            outcome = model.first_into[row]
            while outcome != NONE:
                source, move = index(model.row[index(outcome)]), index(model.action[index(outcome)])
                error = model.target(q, self.gamma, source, move) - q[source, move]
                self.queue.offer(index(source * q.shape[1] + move), abs(error))
                outcome = model.next_into[index(outcome)]
        return update
