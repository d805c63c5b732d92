"""Example 6.7. From A, right ends the episode and left leads to B, whose ten actions each pay N(−0.1, 1)."""

import math
from typing import Any, NamedTuple

import numpy as np

from valuelab.envs.indexer import Indexer
from valuelab.envs.model_task import BuiltInTask, ModelSimulator
from valuelab.envs.steps import Observation
from valuelab.jit import compiled
from valuelab.mdp.model import Model

A, B = 0, 1
LEFT, RIGHT = 0, 1
_ACTIONS = 10
_ENDED = 3


class BiasTask(BuiltInTask):
    def __init__(self, name: str) -> None:
        super().__init__(name, _mean_model())

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> Any:
        return NoisySimulator(super().simulator(rng, indexer, needs_numbers))


def _mean_model() -> Model:
    """The model holds the rewards' means, which are all that a value depends on."""
    next_state, reward = np.full((2, _ACTIONS, 1), _ENDED), np.zeros((2, _ACTIONS, 1))
    next_state[A, LEFT], reward[B] = B, -0.1
    allowed = np.array([np.arange(_ACTIONS) <= RIGHT, np.ones(_ACTIONS, bool)])
    return Model(next_state, np.ones(reward.shape), reward, allowed, np.array([1.0, 0.0]), 2, has_goal=False)


@compiled
class NoisySimulator(NamedTuple):
    """The model's steps, with standard normal noise on what B pays."""

    means: ModelSimulator

    def reset(self) -> None:
        self.means.reset()

    def observe(self) -> Observation:
        return self.means.observe()

    def step(self, action: int) -> tuple[float, bool, bool]:
        noise = self._normal() if self.means.now[0] == B else 0.0
        reward, terminated, truncated = self.means.step(action)
        return reward + noise, terminated, truncated

    def succeeded(self) -> bool:
        return False

    def _normal(self) -> float:
        """Box and Muller (1958)."""
        rng = self.means.rng
        return math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(2 * math.pi * rng.random())
