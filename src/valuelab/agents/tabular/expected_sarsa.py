"""Expected SARSA (van Seijen, van Hasselt, Whiteson and Wiering, 2009).

Q(s, a) ← Q(s, a) + α [r + γ Σ π(a′ | s′) Q(s′, a′) − Q(s, a)]
"""

from typing import Any

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import TabularAgent
from valuelab.agents.targets import td_target
from valuelab.agents.update import Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class ExpectedSarsa(TabularAgent):
    """SARSA without the noise of its next action: it averages over the actions that it might take."""

    name = "expected-sarsa"
    equation = Equation("Σ π Q(s′, ·)", "expected next value")

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_value = 0.0 if step.terminated else explorer.expectation(self, step.next)
        target = td_target(step, self.gamma, next_value)
        return self.table.move_towards(step.state.row, step.action, target, next_value)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        """Its values allow for its random actions, so those must all but stop."""
        return super().defaults(spaces, rows) | {"dither": 0.0}
