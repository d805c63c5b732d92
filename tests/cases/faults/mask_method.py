"""Legal moves given by an action_masks() method, as sb3-contrib's MaskablePPO asks.

Take 1-3 counters from a pile of 7; taking more than are left is masked. Each move costs 1,
and an illegal one ends the game for nothing. Right: optimal return -3 (3+3+1), or a
message that the method is not read. Got: the mask is ignored without a word.
    valuelab solve mask_method.py                       # -2, by the illegal 3+3+3
    valuelab solve mask_method.py --env-arg in_info=true  # -3
    valuelab check mask_method.py
"""

import gymnasium as gym
import numpy as np


class Pile(gym.Env):
    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Discrete(8)

    def __init__(self, in_info=False):
        self.in_info = in_info

    def action_masks(self):
        return np.arange(1, 4) <= max(self.left, 1)

    def info(self):
        return {"action_mask": self.action_masks()} if self.in_info else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 7
        return self.left, self.info()

    def step(self, action):
        if action + 1 > self.left:
            return self.left, 0.0, True, False, self.info()
        self.left -= int(action) + 1
        return self.left, -1.0, self.left == 0, False, self.info()
