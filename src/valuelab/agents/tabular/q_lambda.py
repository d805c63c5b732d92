"""Watkins's Q(λ) (Watkins, 1989).

δ = r + γ max Q(s′, ·) − Q(s, a);  e(s, a) ← 1;  Q ← Q + α δ e;  e ← γλ e if a′ is greedy, or else 0
"""

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import TabularAgent
from valuelab.agents.targets import q_target
from valuelab.agents.traces import TRACES_REMARK, Traces, trace_decay_setting
from valuelab.agents.update import Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class QLambda(TabularAgent):
    """Q-learning that passes each error back as far as its last exploring action."""

    name = "q-lambda"
    equation = Equation("max Q(s′, ·)", "best next value", TRACES_REMARK, form="error")
    cost = 2

    trace_decay: float = trace_decay_setting(0.6)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.traces = Traces.of(rows, spaces.actions, self.gamma * self.trace_decay)

    def learn(self, step: Step, explorer: Explorer) -> Update:
        next_values = self.values(step.next)
        target, next_value = q_target(step, self.gamma, next_values)
        stays_greedy = not step.terminated and next_values[explorer.next_action(self, step)] == next_value
        update = self.table.update_towards(step.state.row, step.action, target, next_value)
        self.traces.mark(update.row, update.action, update.step_size)
        self.traces.spread(target - update.old, self.table.q, stays_greedy and not step.truncated)
        return update
