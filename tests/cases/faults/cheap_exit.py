"""The rewards themselves favour the pit: 2 steps and -20 make -30; 9 steps and +10 make -35.

Right: say that the goal pays too little (best plain return -30, in the pit), and name states briefly.
Got: `short-sighted`, the advice to LOWER gamma, and a state named "(0, 0, 0, 0, 0, 0, 0, 0, ...)".
    valuelab check cheap_exit.py
"""

import gymnasium as gym
import numpy as np


class CheapExit(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Box(0, 1, (20,), np.int64)

    def look(self):
        return (np.arange(20) == self.at).astype(np.int64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 10
        return self.look(), {}

    def step(self, action):
        self.at += (-1, 1)[action]
        return self.look(), -5.0 + {8: -20, 19: 10}.get(self.at, 0), self.at in (8, 19), False, {}
