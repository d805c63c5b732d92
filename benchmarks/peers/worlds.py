"""The environments on which rules are timed, as lean as Python allows, and the check that a rule learns."""

import random

import gymnasium as gym
import numpy as np
from workload import BADGE_BIT, ENDS, MAX_STEPS, NEIGHBOUR, OPTIONS, REWARD, START, STEP_REWARD

SIDEWAYS = (2, 3), (2, 3), (0, 1), (0, 1)


class Maze:
    """The slippery maze over plain lists. A state is a cell's number."""

    states, actions = len(ENDS), 4

    def __init__(self):
        self.tables = NEIGHBOUR.tolist(), REWARD.tolist(), BADGE_BIT.tolist(), ENDS.tolist()
        self.slip, self.random, self.returns = OPTIONS["slip"], random.Random(0).random, []

    def reset(self):
        self.cell, self.held, self.clock = START, 0, 0
        self.returns.append(0.0)
        return START

    def step(self, action):
        """The next state, the reward, whether the episode has ended, and whether it is cut short."""
        neighbour, rewards, badge_bit, ends = self.tables
        if (draw := self.random()) < self.slip:
            action = SIDEWAYS[action][draw < self.slip / 2]
        cell = neighbour[self.cell][action]
        reward = STEP_REWARD if self.held & badge_bit[cell] else rewards[self.cell][action]
        self.cell, self.held, self.clock = cell, self.held | badge_bit[cell], self.clock + 1
        self.returns[-1] += reward
        return cell, reward, ends[cell], self.clock >= MAX_STEPS

    def has_learned(self):
        """Only an episode that reaches the goal returns anything like this."""
        return np.median(self.returns[-11:-1]) > 25


class MountainCar:
    """Gymnasium's, without its wrappers."""

    actions = 3

    def __init__(self):
        self.env, self.returns = gym.make("MountainCar-v0").unwrapped, []
        self.low, self.high = self.env.low, self.env.high
        self.env.reset(seed=0)

    def reset(self):
        self.returns.append(0.0)
        return self.env.reset()[0]

    def step(self, action):
        state, reward, terminated, _, _ = self.env.step(action)
        self.returns[-1] += reward
        return state, reward, terminated, self.returns[-1] <= -200

    def has_learned(self):
        """A car that is driven at random never reaches the flag in time."""
        return max(self.returns[-21:-1]) > -200


def make_world():
    return MountainCar() if OPTIONS["env"] == "MountainCar-v0" else Maze()
