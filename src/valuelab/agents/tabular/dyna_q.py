"""Dyna-Q (Sutton, 1990): after each real step, Q-learning on remembered ones, drawn at random.

Each update averages over all the outcomes that its action has had, rather than trusting the last. That is
the same where nothing is random, and still right where something is.
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.learned_model import ModelBasedAgent
from valuelab.agents.update import Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled, index
from valuelab.uniforms import Uniforms


@compiled
class DynaQ(ModelBasedAgent):
    """Learns a model from its steps, and practises on it between them."""

    name = "dyna-q"
    cost = 4

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.rng = Uniforms.of(rng)

    def learn(self, step: Step, explorer: Explorer) -> Update:
        model = self.model
        model.record(step)
        update = model.update(self.table, self.gamma, step.state.row, step.action)
        for _ in range(self.planning_steps):
            memory = index(int(self.rng.random() * model.outcomes[0]))
            model.update(self.table, self.gamma, index(model.row[memory]), index(model.action[memory]))
        return update.first_of(1 + self.planning_steps, update.loss)
