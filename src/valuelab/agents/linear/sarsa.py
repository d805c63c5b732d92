"""Semi-gradient SARSA(λ) with replacing traces (Sutton, 1996; Sutton and Barto, 2018, section 12.7).

δ = r + γ Q(s′, a′) − Q(s, a);  e ← 1 at the active tiles;  w ← w + α δ e;  e ← γλ e
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.linear.weights import LinearAgent, Weights
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.traces import Traces, trace_decay_setting
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class LinearSarsaLearner(NamedTuple):
    weights: Weights
    gamma: float
    traces: Traces

    def values(self, observation: Observation) -> Floats:
        return self.weights.values(observation)

    def learn(self, step: Step, explorer: Explorer) -> float:
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        error = step.reward + self.gamma * future - self.values(step.state)[step.action]
        for tile in self.weights.active:
            self.traces.mark(tile, step.action, self.weights.step_size(tile, step.action, error))
        self.traces.spread(error, self.weights.table.q, not (step.terminated or step.truncated))
        return error * error


class LinearSarsa(LinearAgent, OnPolicyAgent):
    """SARSA(λ) over tiles, so that what it learns of one observation carries over to those nearby."""

    name = "linear-sarsa"
    cost = 4

    trace_decay: float = trace_decay_setting(0.8)

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> LinearSarsaLearner:
        weights = self.new_weights(spaces)
        traces = Traces.of(weights.coder.size, spaces.actions, self.gamma * self.trace_decay)
        return LinearSarsaLearner(weights, self.gamma, traces)
