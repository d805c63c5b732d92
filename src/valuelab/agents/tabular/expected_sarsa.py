"""Expected SARSA (van Seijen, van Hasselt, Whiteson and Wiering, 2009).

Q(s, a) ← Q(s, a) + α [r + γ Σ π(a′ | s′) Q(s′, a′) − Q(s, a)]
"""

from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class ExpectedSarsaLearner(NamedTuple):
    table: Table
    gamma: float

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        future = 0.0 if step.terminated else explorer.expectation(self, step.next)
        return self.table.move_towards(step.state.row, step.action, step.reward + self.gamma * future)


class ExpectedSarsa(TabularAgent):
    """SARSA without the noise of its next action: it averages over the actions that it might take."""

    name = "expected-sarsa"

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        """Its values allow for its random actions, so those must all but stop."""
        return super().defaults(spaces, rows) | {"dither": 0.0}

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> ExpectedSarsaLearner:
        return ExpectedSarsaLearner(self.new_table(spaces, rows), self.gamma)
