"""SARSA (Rummery and Niranjan, 1994): Q(s, a) ← Q(s, a) + α [r + γ Q(s′, a′) − Q(s, a)]."""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent, Table
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class SarsaLearner(NamedTuple):
    table: Table
    gamma: float

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        return self.table.move_towards(step.state.row, step.action, step.reward + self.gamma * future)


class Sarsa(OnPolicyAgent):
    """Learns the values of the policy that it follows, exploration and all."""

    name = "sarsa"

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> SarsaLearner:
        return SarsaLearner(self.new_table(spaces, rows), self.gamma)
