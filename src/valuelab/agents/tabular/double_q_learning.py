"""Double Q-learning (van Hasselt, 2010). A coin decides which of two tables is A.

A(s, a) ← A(s, a) + α [r + γ B(s′, argmax A(s′, ·)) − A(s, a)]
"""

from typing import Any

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.agents.targets import double_q_target
from valuelab.agents.update import Equation, Update
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.state import Arrays
from valuelab.uniforms import Uniforms


@compiled
class DoubleQLearning(TabularAgent):
    """One table picks the best action and the other values it, which avoids overestimating."""

    name = "double-q-learning"
    equation = Equation("B(s′, argmax A)", "other table's value")

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        self.first, self.second = self.new_table(spaces, rows), self.new_table(spaces, rows)
        self.rng = Uniforms.of(rng)
        self.mean = np.zeros(spaces.actions)

    def values(self, observation: Observation) -> Floats:
        row = observation.row
        for action in range(len(self.mean)):
            self.mean[action] = (self.first.q[row, action] + self.second.q[row, action]) / 2
        return self.mean

    def learn(self, step: Step, explorer: Explorer) -> Update:
        if self.rng.random() < 0.5:
            return self._update(self.first, self.second, step)
        return self._update(self.second, self.first, step)

    def _update(self, a: Table, b: Table, step: Step) -> Update:
        choosing, valuing = a.q[step.next.row], b.q[step.next.row]
        target, next_value = double_q_target(step, self.gamma, choosing, valuing, self.rng)
        return a.move_towards(step.state.row, step.action, target, next_value)

    def learned(self, learner: Any) -> Arrays:
        return {"q_first": learner.first.q, "q_second": learner.second.q}
