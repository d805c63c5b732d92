"""Grading a brain's greedy policy: on the model where there is one, otherwise on fresh episodes."""

import math

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Task, Truth
from valuelab.mdp.grade import Grade, greedy, sampled_grade
from valuelab.training.brain import Brain
from valuelab.training.loop import play_greedily

SAMPLED_EPISODES = 100


def state_values(brain: Brain, truth: Truth) -> Floats:
    """What the brain makes of each true state: [state, action]."""
    return brain.values(truth.observations)[truth.seen]


def greedy_policy(brain: Brain, truth: Truth) -> Ints:
    return greedy(state_values(brain, truth), truth.model.allowed)


def exact_gap(brain: Brain, task: Task) -> float:
    """NaN where there is no model."""
    if task.truth is None:
        return math.nan
    return task.truth.grader(brain.agent.gamma).gap(greedy_policy(brain, task.truth))


def grade(brain: Brain, task: Task, rng: np.random.Generator) -> Grade:
    if task.truth:
        return task.truth.grader(brain.agent.gamma).grade(greedy_policy(brain, task.truth))
    env = task.simulator(rng, brain.indexer, needs_numbers=not brain.agent.tabular)
    env.reset()
    discounted, returns, successes, _ = play(brain, env, SAMPLED_EPISODES)
    return sampled_grade(discounted, returns, successes if task.has_goal else None)


def play(brain: Brain, env: Simulator, episodes: int) -> Floats:
    """Greedy episodes on an environment just reset: their discounted returns, returns, successes, lengths."""
    arguments = env, brain.learner, brain.agent.gamma, brain.spaces.max_steps
    play_one = brain.bind(play_greedily, *arguments)
    return np.array([play_one(*arguments) for _ in range(episodes)]).T
