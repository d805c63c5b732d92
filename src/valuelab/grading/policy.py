"""A policy: what is done at each observation."""

import abc
from collections.abc import Callable

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.grading.episodes import Episode

Choices = Ints | Floats  # Probabilities[state, action]; or, for a deterministic policy, actions[state].


class Policy(abc.ABC):
    """Only `decide` is needed. A subclass may override the rest for speed."""

    @abc.abstractmethod
    def decide(self, observations: Floats, allowed: Bools) -> Choices:
        """For observations[state, number], with their masks."""

    def on_model(self, truth: Truth) -> Choices | None:
        """Its choices in every state. None if it has a memory or hidden randomness, and must be played."""
        return self.decide(truth.observed_in(), truth.model.allowed)

    def act(self, observation: Floats, allowed: Bools, rng: np.random.Generator) -> int:
        return sample_action(self.decide(observation[None].copy(), allowed[None])[0], rng)

    def player(self, task: Task, gamma: float, rng: np.random.Generator) -> Callable[[], Episode]:
        """A function that plays the next episode, in an environment of its own."""
        env = task.simulator(rng, Indexer.of(task.spaces), needs_numbers=True)
        every_action = np.ones(task.spaces.actions, bool)

        def play() -> Episode:
            env.reset()
            discounted, total, steps, is_over = 0.0, 0.0, 0, False
            while steps < task.spaces.max_steps and not is_over:
                _, numbers, allowed = env.observe()
                action = self.act(numbers, every_action if allowed is None else np.array(allowed), rng)
                reward, terminated, truncated = env.step(action)
                discounted, total = discounted + gamma**steps * reward, total + reward
                steps, is_over = steps + 1, terminated or truncated
            return discounted, total, env.succeeded(), steps

        return play


def sample_action(choice: Choices, rng: np.random.Generator) -> int:
    """An action, from one state's entry in `Choices`."""
    return int(rng.choice(len(choice), p=choice) if choice.ndim else choice)
