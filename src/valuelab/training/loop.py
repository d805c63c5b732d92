"""The one training loop, for every agent and environment, and the ways of asking what was learned."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.agents.base import Actor
from valuelab.agents.greedy import best_action, sampled_action
from valuelab.agents.update import loss_of
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.steps import Observation, Simulator, Step
from valuelab.jit import compiled, hot_kernel, index, inline
from valuelab.state import in_range

NO_LIMIT = 2**62


class Limits(NamedTuple):
    steps: int = NO_LIMIT
    episodes: int = NO_LIMIT
    updates: int = NO_LIMIT


@compiled
class Tally(NamedTuple):
    """Running totals. Each is an array of one, so that the loop can stop at any step and carry on."""

    steps: Ints
    episodes: Ints
    successes: Ints
    updates: Ints
    episode_steps: Ints
    episode_return: Floats
    returns: Floats
    losses: Floats

    @classmethod
    def zero(cls) -> Self:
        return cls(*np.zeros((5, 1), int), *np.zeros((3, 1)))

    def add(self, steps: int, updates: int, episode_return: float, losses: float) -> None:
        """Take in a stretch of an episode, which the loop counted in local variables for speed."""
        self.steps[0] += steps
        self.episode_steps[0] += steps
        self.updates[0] += updates
        self.episode_return[0], self.losses[0] = episode_return, losses

    def end_episode(self, succeeded: bool) -> None:
        self.episodes[0] += 1
        self.successes[0] += succeeded
        self.returns[0] += self.episode_return[0]
        self.episode_steps[0], self.episode_return[0] = 0, 0.0

    def is_within(self, limits: Limits) -> bool:
        steps, episodes, updates = self.steps[0], self.episodes[0], self.updates[0]
        return steps < limits.steps and episodes < limits.episodes and updates < limits.updates

    def has_diverged(self) -> bool:
        return not math.isfinite(self.losses[0])

    def is_sound(self, rows: int, actions: int) -> bool:
        return in_range([self.steps, self.episodes, self.successes, self.updates, self.episode_steps])


@hot_kernel
def train_until(env: Simulator, actor: Actor, tally: Tally, max_steps: int, limits: Limits) -> None:
    """Train until the tally reaches any of the limits. An episode is cut short at `max_steps`."""
    while tally.is_within(limits) and not tally.has_diverged():
        until_cut = max_steps - tally.episode_steps[0]
        step_room, update_room = limits.steps - tally.steps[0], limits.updates - tally.updates[0]
        steps, updates, rewards, losses = 0, 0, tally.episode_return[0], tally.losses[0]
        state, is_over = env.observe(), False
        while not is_over and steps < step_room and updates < update_room and losses < math.inf:
            action = index(actor.act(state))
            reward, terminated, truncated = env.step(action)
            steps, rewards = steps + 1, rewards + reward
            step = Step(state, action, reward, env.observe(), terminated, truncated or steps >= until_cut)
            update = actor.learn(step)
            if update is not None:
                updates, losses = updates + 1, losses + loss_of(update)
            state, is_over = step.next, step.terminated or step.truncated
        tally.add(steps, updates, rewards, losses)
        if is_over:
            tally.end_episode(env.succeeded())
            env.reset()


@inline
def _policy_action(learner: Any, observation: Observation, rng: np.random.Generator | None) -> int:
    if rng is None:
        return best_action(learner.values(observation), observation.allowed)
    return sampled_action(learner.probabilities(observation), rng)


@hot_kernel
def play_episode(
    env: Simulator, learner: Any, rng: np.random.Generator | None, gamma: float, max_steps: int
) -> tuple[float, float, bool, int]:
    """One episode, from a reset to the next: its discounted return, plain return, success and length.

    With a generator the policy is sampled, and without one it is greedy.
    """
    discounted, total, discount, steps, is_over = 0.0, 0.0, 1.0, 0, False
    while steps < max_steps and not is_over:
        reward, terminated, truncated = env.step(_policy_action(learner, env.observe(), rng))
        discounted, total, discount = discounted + discount * reward, total + reward, discount * gamma
        steps, is_over = steps + 1, terminated or truncated
    succeeded = env.succeeded()
    env.reset()
    return discounted, total, succeeded, steps


@hot_kernel
def read_values(learner: Any, rows: Ints, observations: Floats, out: Floats) -> None:
    """Fill in the learner's action values at each observation."""
    for at in range(len(rows)):
        values = learner.values(Observation(rows[at], observations[at], None))
        for action in range(out.shape[1]):
            out[at, action] = values[action]


@hot_kernel
def read_probabilities(learner: Any, rows: Ints, observations: Floats, allowed: Bools, out: Floats) -> None:
    for at in range(len(rows)):
        probabilities = learner.probabilities(Observation(rows[at], observations[at], allowed[at]))
        for action in range(out.shape[1]):
            out[at, action] = probabilities[action]


@hot_kernel
def find_rows(indexer: Indexer, observations: Floats, out: Ints) -> None:
    for at in range(len(out)):
        out[at] = indexer.row_of(observations[at], False)
