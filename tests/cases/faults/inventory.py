"""Two goods, ordered together: MultiDiscrete actions, 81 states and Poisson demand."""

import gymnasium as gym
import numpy as np


class Inventory(gym.Env):
    observation_space = gym.spaces.MultiDiscrete([9, 9])
    action_space = gym.spaces.MultiDiscrete([4, 4])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.week = np.zeros(2, int), 0
        return self.stock.copy(), {}

    def step(self, action):
        order = np.asarray(action)
        shelf = np.minimum(self.stock + order, 8)
        sold = np.minimum(shelf, self.np_random.poisson([1.5, 1.0]))
        self.stock, self.week = shelf - sold, self.week + 1
        profit = 5 * sold.sum() - 2 * order.sum() - 3 * order.any() - 0.2 * self.stock.sum()
        return self.stock.copy(), float(profit), False, self.week >= 52, {}
