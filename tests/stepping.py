"""Feeding a learner steps by hand, as plain Python, and tiny environments whose values are known."""

import numpy as np

from valuelab.envs.model_task import ModelTask
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step
from valuelab.jit import hot_kernel
from valuelab.mdp.model import Model

END = "end"


@hot_kernel
def compiled_step(simulator, action):
    return simulator.step(action)


def spaces_of(rows, actions):
    return Spaces(actions, np.zeros(1), np.array([rows - 1.0]), np.array([True]), (1,), max_steps=100)


def seen(row, allowed=None):
    return Observation(row, np.array([float(row)]), None if allowed is None else np.array(allowed, bool))


class Bench:
    """A greedy learner on four rows and two actions, at α = γ = 0.5 unless told otherwise."""

    def __init__(self, cls, q=None, rows=4, actions=2, **settings):
        spaces, rng = spaces_of(rows, actions), np.random.default_rng(0)
        usual = {"gamma": 0.5, "learning_rate": 0.5, "epsilon_start": 0.0}
        self.agent = cls(**usual | settings).suited_to(spaces, rows)
        self.learner = self.agent.build(spaces, rows, rng)
        self.explorer = self.agent.build_actor(self.learner, rows, actions, rng).explorer
        if q is not None:
            for table in self.agent.learned(self.learner).values():
                table[...] = q

    def step(self, row, action, reward, to, truncated=False, allowed=None):
        following = seen(0 if to == END else to, allowed)
        step = Step(seen(row), action, float(reward), following, to == END, truncated)
        return self.learner.learn(step, self.explorer)

    @property
    def q(self):
        return [self.learner.values(seen(row)).tolist() for row in range(len(self.explorer.tries))]


def probe(outcomes, allowed=None, max_steps=100):
    """A task from outcomes[state][action] = two (chance, reward, next state or END). It starts in state 0."""
    states = len(outcomes)
    chance, reward, to = np.moveaxis(np.array(outcomes, object), -1, 0)
    allowed = np.ones(chance.shape[:2], bool) if allowed is None else np.array(allowed, bool)
    to = np.where(to == END, states, to)
    return ModelTask("probe", Model(to, chance, reward, allowed, np.eye(states)[0], max_steps, has_goal=True))


def surely(reward, to):
    return [(1, reward, to), (0, 0, to)]
