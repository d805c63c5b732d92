"""Running-total rewards on a 5x5 grid: a pit beside the start, two tolls, and a goal that pays 20.

Right: best return 20; a run that ends in the pit has success 0% and is called poor.
Got: success "–" and no diagnosis, though policy.png marks the goal and the pit.
    valuelab train q-learning total_into_pit.py --steps 30000 --jobs 1
"""

import gymnasium as gym
import numpy as np


class Tolls(gym.Env):
    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.MultiDiscrete([5, 5])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.total = np.array([0, 0]), 0.0
        return self.at.copy(), {}

    def step(self, action):
        self.at = np.clip(self.at + [(-1, 0), (1, 0), (0, -1), (0, 1)][action], 0, 4)
        cell = tuple(self.at)
        self.total += {(4, 4): 20, (1, 2): -6, (2, 0): -2, (2, 2): -2, (3, 3): -2}.get(cell, 0)
        return self.at.copy(), self.total, cell in ((4, 4), (1, 2)), False, {}
