"""Grading the greedy policy: on the model where there is one, otherwise on fresh episodes."""

import contextlib
import dataclasses

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Halted, Task
from valuelab.envs.truth import Truth
from valuelab.mdp.grade import Grade, greedy, sampled_grade
from valuelab.mdp.model import Model
from valuelab.training.loop import play_greedily
from valuelab.training.q_function import QFunction

SAMPLED_EPISODES = 100
_CONFIRMING_EPISODES, _CONFIRMING_STEPS = 200, 5000
_REFUTED = "The inferred model did not predict this policy's returns, so it is graded on sampled episodes."


def state_values(q_function: QFunction, truth: Truth) -> Floats:
    """The action values in each true state: [state, action]."""
    return q_function.values(truth.observations)[truth.seen]


def greedy_policy(q_function: QFunction, truth: Truth) -> Ints:
    return greedy(state_values(q_function, truth), truth.model.allowed)


def grade(q_function: QFunction, task: Task, rng: np.random.Generator) -> Grade:
    if task.truth is None:
        return _sampled(q_function, task, rng)
    computed = task.truth.grader(q_function.agent.gamma).grade(greedy_policy(q_function, task.truth))
    if computed.exact:
        return computed
    with contextlib.suppress(Halted):
        env = _fresh_env(q_function, task, rng)
        if not _confirms(env, q_function, task.truth.model, computed.mean_return or 0.0):
            return dataclasses.replace(_sampled(q_function, task, rng), note=_REFUTED)
    return computed


def _confirms(env: Simulator, q_function: QFunction, model: Model, expected: float) -> bool:
    """Whether the real environment pays this policy about what an inferred model says that it will."""
    returns, steps = list[float](), 0
    while len(returns) < _CONFIRMING_EPISODES and steps < _CONFIRMING_STEPS:
        _, paid, _, length = _play(q_function, env, 1)[:, 0]
        returns, steps = [*returns, paid], steps + length
    slack = 1e-6 * (1 + abs(expected)) + 5 * np.std(returns) / len(returns) ** 0.5
    if model.chance.shape[2] > 1 or np.count_nonzero(model.start) > 1:  # These few may miss a rare outcome.
        slack += (0.1 + 1 / len(returns)) * max(abs(model.reward).max(), abs(expected))
    return bool(abs(np.mean(returns) - expected) <= slack)


def _sampled(q_function: QFunction, task: Task, rng: np.random.Generator) -> Grade:
    discounted, returns, successes, _ = _play(q_function, _fresh_env(q_function, task, rng), SAMPLED_EPISODES)
    return sampled_grade(discounted, returns, successes if task.has_goal else None)


def _fresh_env(q_function: QFunction, task: Task, rng: np.random.Generator) -> Simulator:
    env = task.simulator(rng, q_function.indexer, needs_numbers=not q_function.agent.tabular)
    env.reset()
    return env


def _play(q_function: QFunction, env: Simulator, episodes: int) -> Floats:
    """Greedy episodes on an environment just reset: their discounted returns, returns, successes, lengths."""
    arguments = env, q_function.learner, q_function.agent.gamma, q_function.spaces.max_steps
    play_one = q_function.bind(play_greedily, *arguments)
    return np.array([play_one(*arguments) for _ in range(episodes)]).T
