"""Watkins's Q(λ) (Watkins, 1989).

δ = r + γ max Q(s′, ·) − Q(s, a);  e(s, a) ← 1;  Q ← Q + α δ e;  e ← γλ e if a′ is greedy, or else 0
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import best_value
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.agents.traces import Traces, trace_decay_setting
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class QLambdaLearner(NamedTuple):
    table: Table
    gamma: float
    traces: Traces

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        row, action, future, stays_greedy = step.state.row, step.action, 0.0, False
        if not step.terminated:
            future = best_value(self.values(step.next), step.next.allowed)
            stays_greedy = self.values(step.next)[explorer.next_action(self, step)] == future
        error = step.reward + self.gamma * future - self.table.q[row, action]
        self.traces.mark(row, action, self.table.step_size(row, action, error))
        self.traces.spread(error, self.table.q, stays_greedy and not step.truncated)
        return error * error


class QLambda(TabularAgent):
    """Q-learning that passes each error back as far as its last exploring action."""

    name = "q-lambda"
    cost = 2

    trace_decay: float = trace_decay_setting(0.6)

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> QLambdaLearner:
        traces = Traces.of(rows, spaces.actions, self.gamma * self.trace_decay)
        return QLambdaLearner(self.new_table(spaces, rows), self.gamma, traces)
