"""Dyna-Q (Sutton, 1990): after each real step, Q-learning on remembered ones, drawn at random.

Each update averages over all the outcomes that its action has had, rather than trusting the last. That is
the same where nothing is random, and still right where something is.
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.experience import Experience, ModelBasedAgent
from valuelab.agents.tabular.table import Table
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled, index
from valuelab.uniforms import Uniforms


@compiled
class DynaQLearner(NamedTuple):
    table: Table
    gamma: float
    planning_steps: int
    model: Experience
    rng: Uniforms

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        model = self.model
        model.record(step)
        loss = model.update(self.table, self.gamma, step.state.row, step.action)
        for _ in range(self.planning_steps):
            memory = index(int(self.rng.random() * model.outcomes[0]))
            model.update(self.table, self.gamma, index(model.row[memory]), index(model.action[memory]))
        return loss


class DynaQ(ModelBasedAgent):
    """Learns a model from its steps, and practises on it between them."""

    name = "dyna-q"
    cost = 4

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> DynaQLearner:
        model = Experience.of(rows, spaces.actions)
        return DynaQLearner(
            self.new_table(spaces, rows), self.gamma, self.planning_steps, model, Uniforms.of(rng)
        )
