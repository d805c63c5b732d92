"""The agents in own-stopped.zip, each written in one of the ways that the first release allowed."""

import collections
from typing import NamedTuple

import numpy as np

import valuelab as vl


class Homespun(vl.Agent):
    """It keeps a little of everything, and replaces some of it as it goes."""

    tabular = True

    def setup(self, spaces, rows, rng):
        self.q, self.rng = collections.defaultdict(lambda: np.zeros(4)), rng
        self.bias, self.count, self.last, self.mood = np.zeros(4), 0, None, "fresh"
        self.visits = {}

    def values(self, observation):
        return self.q[int(observation.row)] + self.bias

    def learn(self, step, explorer):
        self.count, self.last = self.count + 1, np.float32(step.reward + (self.last or 0) / 2)
        self.bias, self.mood = self.bias + self.rng.random(4) / self.count, "busy"
        pair = int(step.state.row), int(step.action)
        self.visits[pair] = self.visits.get(pair, 0.0) + 1
        self.q[pair[0]][pair[1]] += self.last / self.visits[pair]


@vl.compiled
class Averages(NamedTuple):
    means: np.ndarray
    counts: np.ndarray

    def values(self, observation):
        return self.means[observation.row]

    def learn(self, step, explorer):
        row, action = step.state.row, step.action
        self.counts[row, action] += 1
        error = step.reward + 0.9 * self.means[step.next.row].max() - self.means[row, action]
        self.means[row, action] += error / self.counts[row, action]
        return error * error


class Averaging(vl.Agent):
    tabular = True

    def build(self, spaces, rows, rng):
        return Averages(np.zeros((rows, spaces.actions)), np.zeros((rows, spaces.actions), int))


@vl.compiled
class Hopeful(vl.Agent):
    rise: float = 0.5

    def setup(self, spaces, rows, rng):
        self.q, self.rng = np.zeros((rows, spaces.actions)), rng

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        error = step.reward + self.gamma * self.values(step.next).max() - self.q[step.state.row, step.action]
        self.q[step.state.row, step.action] += self.rise * self.rng.random() * error


def linear(shape, outputs):
    import torch

    return torch.nn.Linear(*shape, outputs)
