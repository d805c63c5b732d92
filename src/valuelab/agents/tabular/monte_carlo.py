"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

Q(s, a) ← Q(s, a) + α [G − Q(s, a)], where G is the return that followed.
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent, Table
from valuelab.agents.tabular.trail import Trail
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import compiled
from valuelab.state import Counts

_LONGEST_WAIT = 2**20  # An episode longer than this is learned from in pieces.


@compiled
class MonteCarloLearner(NamedTuple):
    table: Table
    gamma: float
    trail: Trail
    visits: Counts  # [row, action], within the trail.

    def values(self, observation: Observation) -> Floats:
        return self.table.q[observation.row]

    def learn(self, step: Step, explorer: Explorer) -> float | None:
        self.trail.add(step)
        self.visits[step.state.row, step.action] += 1
        if not (step.terminated or step.truncated or self.trail.length[0] == len(self.trail.rows)):
            return None
        # An episode that was cut short has no full return: an estimate stands in for the rest.
        gain = 0.0 if step.terminated else explorer.expectation(self, step.next)
        updates, loss = 0, 0.0
        while self.trail.length[0]:
            row, action, reward = self.trail.pop_newest()
            gain = reward + self.gamma * gain
            self.visits[row, action] -= 1
            if self.visits[row, action] == 0:
                updates, loss = updates + 1, loss + self.table.move_towards(row, action, gain)
        return loss / updates


class MonteCarlo(OnPolicyAgent):
    """Learns from whole episodes' returns."""

    name = "monte-carlo"

    def build(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> MonteCarloLearner:
        table, trail = self.new_table(spaces, rows), Trail.of(min(spaces.max_steps, _LONGEST_WAIT))
        return MonteCarloLearner(table, self.gamma, trail, np.zeros(table.q.shape, int))
