"""Double Q-learning (van Hasselt, 2010). A coin decides which of two tables is A.

A(s, a) ← A(s, a) + α [r + γ B(s′, argmax A(s′, ·)) − A(s, a)]
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import any_best_action
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.state import Arrays
from valuelab.uniforms import Uniforms


@compiled
class DoubleQLearner(NamedTuple):
    first: Table
    second: Table
    gamma: float
    rng: Uniforms
    mean: Floats  # [action]

    def values(self, observation: Observation) -> Floats:
        for action in range(len(self.mean)):
            self.mean[action] = (
                self.first.q[observation.row, action] + self.second.q[observation.row, action]
            ) / 2
        return self.mean

    def learn(self, step: Step, explorer: Explorer) -> float:
        if self.rng.random() < 0.5:
            return self._update(self.first, self.second, step)
        return self._update(self.second, self.first, step)

    def _update(self, chooser: Table, judge: Table, step: Step) -> float:
        future = 0.0
        if not step.terminated:
            best = any_best_action(chooser.q[step.next.row], step.next.allowed, self.rng)
            future = judge.q[step.next.row, best]
        return chooser.move_towards(step.state.row, step.action, step.reward + self.gamma * future)


class DoubleQLearning(TabularAgent):
    """One table picks the best action and the other values it, so that luck is not taken for worth."""

    name = "double-q-learning"

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> DoubleQLearner:
        first, second = self.new_table(spaces, rows), self.new_table(spaces, rows)
        return DoubleQLearner(first, second, self.gamma, Uniforms.of(rng), np.zeros(spaces.actions))

    def learned(self, learner: DoubleQLearner) -> Arrays:
        return {"q_first": learner.first.q, "q_second": learner.second.q}
