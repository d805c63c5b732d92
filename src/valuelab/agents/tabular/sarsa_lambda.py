"""SARSA(λ) (Rummery and Niranjan, 1994).

δ = r + γ Q(s′, a′) − Q(s, a);  e(s, a) ← 1;  Q ← Q + α δ e;  e ← γλ e
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent, Table
from valuelab.agents.traces import Traces, trace_decay_setting
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class SarsaLambdaLearner(NamedTuple):
    table: Table
    gamma: float
    traces: Traces

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float:
        row, action = step.state.row, step.action
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        error = step.reward + self.gamma * future - self.table.q[row, action]
        self.traces.mark(row, action, self.table.step_size(row, action, error))
        self.traces.spread(error, self.table.q, not (step.terminated or step.truncated))
        return error * error


class SarsaLambda(OnPolicyAgent):
    """SARSA that passes each error back along the way it came."""

    name = "sarsa-lambda"
    cost = 2

    trace_decay: float = trace_decay_setting(0.6)

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> SarsaLambdaLearner:
        traces = Traces.of(rows, spaces.actions, self.gamma * self.trace_decay)
        return SarsaLambdaLearner(self.new_table(spaces, rows), self.gamma, traces)
