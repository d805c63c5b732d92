"""Semi-gradient SARSA(λ) with replacing traces (Sutton, 1996; Sutton and Barto, 2018, section 12.7).

δ = r + γ Q(s′, a′) − Q(s, a);  e ← 1 at the active tiles;  w ← w + α δ e;  e ← γλ e
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.linear.weights import LinearAgent
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.targets import td_target
from valuelab.agents.traces import TRACES_REMARK, Traces, trace_decay_setting
from valuelab.agents.update import Equation, Update, update_of
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class LinearSarsa(LinearAgent, OnPolicyAgent):
    """SARSA(λ) over tiles, so that what it learns of one observation carries over to those nearby."""

    name = "linear-sarsa"
    equation = Equation("Q(s′, a′)", "next action's value", TRACES_REMARK, form="error")
    cost = 4

    trace_decay: float = trace_decay_setting(0.8)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.traces = Traces.of(self.weights.coder.size, spaces.actions, self.gamma * self.trace_decay)

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_value = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        target = td_target(step, self.gamma, next_value)
        old, step_size = self.values(step.state)[step.action], 0.0
        for tile in self.weights.active:
            share = self.weights.step_size(tile, step.action, target - old)
            self.traces.mark(tile, step.action, share)
            step_size += share
        self.traces.spread(target - old, self.weights.table.q, not (step.terminated or step.truncated))
        return update_of(step.state.row, step.action, old, target, step_size, next_value)
