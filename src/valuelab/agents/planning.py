"""Value iteration (Bellman, 1957) and policy iteration (Howard, 1960).

These are not learners. They take no step: they are handed the environment's model, which no learner sees.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from valuelab.agents.base import Agent
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.jit import compiled
from valuelab.mdp import solve
from valuelab.mdp.kernels.bellman import bellman_of, rounding
from valuelab.mdp.kernels.graph import predecessors_of, routes
from valuelab.mdp.model import Model


@compiled
class PlannedValues(NamedTuple):
    q: Floats  # [row, action]

    def values(self, observation: Observation) -> Floats:
        return self.q[observation.row]


class PlanningAgent(Agent):
    """It has action values, and neither acts nor learns. A budget means nothing to it."""

    learner_methods: ClassVar[Mapping[str, str]] = {"values": "observation"}
    tabular = True

    def solve(self, model: Model) -> Floats:
        """The optimal value of each [state, action]; −inf where the action is not allowed."""
        raise NotImplementedError

    def plan(self, model: Model) -> Floats:
        q = self.solve(model)
        _break_ties_towards_an_end(q, model)
        return np.where(model.allowed, q, q[model.allowed].min() - model.unit)

    def suited_to(self, spaces: Spaces, rows: int) -> Self:
        return self.replace(steps=None, episodes=None)

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> PlannedValues:
        return PlannedValues(np.zeros((rows, spaces.actions)))

    def build_actor(self, learner: Any, rows: int, actions: int, rng: np.random.Generator) -> None:
        return None


class ValueIteration(PlanningAgent):
    """V(s) ← max Σ p(s′ | s, a) [r + γ V(s′)], until nothing changes."""

    name = "value-iteration"

    def solve(self, model: Model) -> Floats:
        return solve.value_iteration(model, self.gamma)


class PolicyIteration(PlanningAgent):
    """Evaluates its policy exactly and makes it greedy, until nothing changes."""

    name = "policy-iteration"

    def solve(self, model: Model) -> Floats:
        return solve.policy_iteration(model, self.gamma)


def _break_ties_towards_an_end(q: Floats, model: Model) -> None:
    """Going in circles ties with making progress at γ = 1, and wherever the goal is discounted to nothing.

    Of the tied actions, the one that leads to an end gets the next larger float, so that it is greedy.
    """
    bellman, top = bellman_of(model, 1.0), q.max(axis=1)
    tied = q >= top[:, None] - max(bellman.tolerance, rounding(top))
    way = routes(bellman, predecessors_of(bellman), tied, [model.won], [model.ended])
    q[way.order, way.action[way.order]] = np.nextafter(top[way.order], np.inf)
