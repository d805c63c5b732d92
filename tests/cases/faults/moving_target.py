"""The target is part of the observation (row, col, target row, target col).

Right: a map for one target, or one panel for each. Got: eight of nine cells drawn as
goals, under arrows that belong to different targets. The grade is right (0.98756).
    valuelab train q-learning moving_target.py --steps 10000 --jobs 1   # see policy.png
"""

import gymnasium as gym
import numpy as np


class Fetch(gym.Env):
    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.MultiDiscrete([3, 3, 3, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.array([0, 0, *divmod(int(self.np_random.integers(1, 9)), 3)])
        return self.seen.copy(), {}

    def step(self, action):
        self.seen[:2] = np.clip(self.seen[:2] + [(-1, 0), (1, 0), (0, -1), (0, 1)][action], 0, 2)
        there = bool((self.seen[:2] == self.seen[2:]).all())
        return self.seen.copy(), float(there), there, False, {}
