"""The maze as a plain Gymnasium environment, for the peers that take one."""

import gymnasium as gym
import numpy as np
from workload import BADGE_BIT, COLS, ENDS, MAX_STEPS, NEIGHBOUR, REWARD, START, STEP_REWARD


class PlainMaze(gym.Env):
    def __init__(self):
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.Box(0, len(ENDS), (2,), np.int64)
        self.tables = NEIGHBOUR.tolist(), REWARD.tolist(), BADGE_BIT.tolist(), ENDS.tolist()

    def reset(self, *, seed=None, options=None):
        self.cell, self.held, self.clock = START, 0, 0
        return np.array(divmod(self.cell, COLS)), {}

    def step(self, action):
        neighbour, rewards, badge_bit, ends = self.tables
        reward, self.cell = rewards[self.cell][action], neighbour[self.cell][action]
        reward = STEP_REWARD if self.held & badge_bit[self.cell] else reward
        self.held |= badge_bit[self.cell]
        self.clock += 1
        return np.array(divmod(self.cell, COLS)), reward, ends[self.cell], self.clock >= MAX_STEPS, {}
