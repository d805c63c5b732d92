"""SARSA(λ) (Rummery and Niranjan, 1994).

δ = r + γ Q(s′, a′) − Q(s, a);  e(s, a) ← 1;  Q ← Q + α δ e;  e ← γλ e
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.targets import td_target
from valuelab.agents.traces import TRACES_REMARK, Traces, trace_decay_setting
from valuelab.agents.update import Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class SarsaLambda(OnPolicyAgent):
    """SARSA that passes each error back along the way it came."""

    name = "sarsa-lambda"
    equation = Equation("Q(s′, a′)", "next action's value", TRACES_REMARK, form="error")
    cost = 2

    trace_decay: float = trace_decay_setting(0.6)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.traces = Traces.of(rows, spaces.actions, self.gamma * self.trace_decay)

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_value = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        target = td_target(step, self.gamma, next_value)
        update = self.table.update_towards(step.state.row, step.action, target, next_value)
        self.traces.mark(update.row, update.action, update.step_size)
        self.traces.spread(target - update.old, self.table.q, not (step.terminated or step.truncated))
        return update
