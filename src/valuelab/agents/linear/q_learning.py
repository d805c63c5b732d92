"""Semi-gradient Q-learning (Watkins, 1989): w ← w + α [r + γ max Q(s′, ·) − Q(s, a)] ∇Q(s, a)."""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.greedy import best_value
from valuelab.agents.linear.weights import LinearAgent, Weights
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled


@compiled
class LinearQLearner(NamedTuple):
    weights: Weights
    gamma: float

    def values(self, observation: Observation) -> Floats:
        return self.weights.values(observation)

    def learn(self, step: Step, explorer: Explorer) -> float:
        future = 0.0 if step.terminated else best_value(self.values(step.next), step.next.allowed)
        error = step.reward + self.gamma * future - self.values(step.state)[step.action]
        for tile in self.weights.active:
            self.weights.table.q[tile, step.action] += (
                self.weights.step_size(tile, step.action, error) * error
            )
        return error * error


class LinearQLearning(LinearAgent):
    """Q-learning over tiles. Off-policy and approximate, it has no guarantee of converging."""

    name = "linear-q-learning"
    cost = 3

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> LinearQLearner:
        return LinearQLearner(self.new_weights(spaces), self.gamma)
