"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

Q(s, a) ← Q(s, a) + α [G − Q(s, a)], where G is the return that followed.
"""

from typing import NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer
from valuelab.agents.tabular.table import OnPolicyAgent
from valuelab.agents.tabular.trajectory import Trajectory
from valuelab.agents.update import NO_UPDATE, Equation, Update
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled
from valuelab.state import Counts

_MAX_TRAJECTORY = 2**20  # An episode longer than this is learned from in pieces.


class Visits(NamedTuple):
    counts: Counts  # [row, action], within the trajectory.


@compiled
class MonteCarlo(OnPolicyAgent):
    """Learns from whole episodes' returns."""

    name = "monte-carlo"
    equation = Equation(remark="The target is the return that followed.")

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.trajectory = Trajectory.of(min(spaces.max_steps, _MAX_TRAJECTORY))
        self.visits = Visits(np.zeros(self.table.q.shape, int))

    def learn(self, step: Step, explorer: Explorer) -> Update | None:
        visits = self.visits.counts
        self.trajectory.add(step)
        visits[step.state.row, step.action] += 1
        if not (step.terminated or step.truncated or self.trajectory.length[0] == len(self.trajectory.rows)):
            return None
        # An episode that was cut short has no full return: an estimate stands in for the rest.
        episode_return = 0.0 if step.terminated else explorer.expectation(self, step.next)
        first, updates, loss = NO_UPDATE, 0, 0.0
        while self.trajectory.length[0]:
            row, action, reward = self.trajectory.pop_newest()
            episode_return = reward + self.gamma * episode_return
            visits[row, action] -= 1
            if visits[row, action] == 0:
                update = self.table.move_towards(row, action, episode_return)
                first, updates, loss = first if updates else update, updates + 1, loss + update.loss
        return first.first_of(updates, loss / updates)
