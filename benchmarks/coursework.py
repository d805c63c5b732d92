"""A 10×10 grid world in the style of coursework, for timing `valuelab check`."""

import random

import gymnasium as gym
import numpy as np

PITS = {(1, 3), (2, 7), (4, 1), (4, 5), (6, 8), (7, 3), (8, 6)}


class Warehouse(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(4), gym.spaces.Box(0, 9, (2,))

    def reset(self):
        self.cell = np.array([0, 0])
        return self.cell

    def step(self, action):
        action = random.randrange(4) if random.random() < 0.1 else action
        self.cell = np.clip(self.cell + np.array([(-1, 0), (1, 0), (0, 1), (0, -1)][action]), 0, 9)
        prize = 10 if tuple(self.cell) == (9, 9) else -5 if tuple(self.cell) in PITS else 0
        return self.cell, prize - 0.01, prize != 0, {}
