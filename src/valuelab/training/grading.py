"""A run's greedy policy, as grading takes it."""

import functools
from collections.abc import Callable

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.grading import grade as grading
from valuelab.grading.episodes import Episode
from valuelab.grading.policy import Policy
from valuelab.mdp.grade import Grade, greedy
from valuelab.training.loop import play_greedily
from valuelab.training.q_function import QFunction


class Greedy(Policy):
    def __init__(self, q_function: QFunction) -> None:
        self.q_function = q_function

    def decide(self, observations: Floats, allowed: Bools) -> Ints:
        return greedy(self.q_function.values(observations), allowed)

    def on_model(self, truth: Truth) -> Ints:
        return greedy_policy(self.q_function, truth)

    def player(self, task: Task, gamma: float, rng: np.random.Generator) -> Callable[[], Episode]:
        """The compiled loop. What it meets for the first time takes no row in the run's own table."""
        q_function, indexer = self.q_function, self.q_function.indexer
        indexer = indexer._replace(spare_keys=indexer.spare_keys.copy(), spare_used=indexer.spare_used.copy())
        env = task.simulator(rng, indexer, needs_numbers=not q_function.agent.tabular)
        env.reset()
        arguments = env, q_function.learner, gamma, task.spaces.max_steps
        return functools.partial(q_function.bind(play_greedily, *arguments), *arguments)


def state_values(q_function: QFunction, truth: Truth) -> Floats:
    """The action values in each true state: [state, action]."""
    return q_function.values(truth.observations)[truth.seen]


def greedy_policy(q_function: QFunction, truth: Truth) -> Ints:
    return greedy(state_values(q_function, truth), truth.model.allowed)


def grade(q_function: QFunction, task: Task, rng: np.random.Generator) -> Grade:
    return grading.grade(task, Greedy(q_function), q_function.agent.gamma, rng)
