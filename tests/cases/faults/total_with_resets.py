"""`+=` on self.paid in two branches, and `= 0` in the third.

Right: `cumulative-reward` (write =, not +=); once mended, the optimal return is 8.
Got: `hidden-state`, advising to add items or steps to the observation.
    valuelab check total_with_resets.py
"""

import gymnasium as gym


class Mud(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.paid = 0, 0.0
        return self.at, {}

    def step(self, action):
        self.at = max(self.at + (-1, 1)[action], 0)
        if self.at == 5:
            self.paid += 10
        elif self.at in (2, 3):
            self.paid += -1
        else:
            self.paid = 0.0
        return self.at, self.paid, self.at == 5, False, {}
