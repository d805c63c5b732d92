"""n-step SARSA (Sutton and Barto, 2018, section 7.2).

Q(s, a) ← Q(s, a) + α [r₁ + γ r₂ + … + γⁿ Q(sₙ, aₙ) − Q(s, a)]
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent, Table
from valuelab.agents.tabular.trail import Trail
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.settings import setting


@compiled
class NStepSarsaLearner(NamedTuple):
    table: Table
    gamma: float
    n_step: int
    trail: Trail

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float | None:
        self.trail.add(step)
        waiting = 0 if step.terminated or step.truncated else self.n_step - 1
        updates, loss = self.trail.length[0] - waiting, 0.0
        if updates <= 0:
            return None
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        for _ in range(updates):
            target = self.trail.discounted(self.gamma, future)
            row, action = self.trail.pop_oldest()
            loss += self.table.move_towards(row, action, target)
        return loss / updates


class NStepSarsa(OnPolicyAgent):
    """Waits for n rewards before it trusts its own estimate: between SARSA and Monte Carlo."""

    name = "n-step-sarsa"

    n_step: int = setting(4, "Rewards summed before bootstrapping.", low=1, high=1000)

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> NStepSarsaLearner:
        return NStepSarsaLearner(self.new_table(spaces, rows), self.gamma, self.n_step, Trail.of(self.n_step))
