"""n-step SARSA (Sutton and Barto, 2018, section 7.2).

Q(s, a) ← Q(s, a) + α [r₁ + γ r₂ + … + γⁿ Q(sₙ, aₙ) − Q(s, a)]
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.tabular.trajectory import Trajectory
from valuelab.agents.update import NO_UPDATE, Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled
from valuelab.settings import setting


@compiled
class NStepSarsa(OnPolicyAgent):
    """Waits for n rewards before it trusts its own estimate: between SARSA and Monte Carlo."""

    name = "n-step-sarsa"
    equation = Equation(remark="The target is the next n rewards, and then the value that they lead to.")

    n_step: int = setting(4, "Rewards summed before bootstrapping.", low=1, high=1000)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.trajectory = Trajectory.of(self.n_step)

    def learn(self, step: Step, explorer: Explorer) -> Update | None:
        self.trajectory.add(step)
        waiting = 0 if step.terminated or step.truncated else self.n_step - 1
        updates = self.trajectory.length[0] - waiting
        if updates <= 0:
            return None
        next_value = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        first, loss = NO_UPDATE, 0.0
        for done in range(updates):
            target = self.trajectory.discounted_return(self.gamma, next_value)
            row, action = self.trajectory.pop_oldest()
            update = self.table.move_towards(row, action, target)
            first, loss = first if done else update, loss + update.loss
        return first.first_of(updates, loss / updates)
