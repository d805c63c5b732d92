"""A run's policy: a learner, with the indexer that gives each observation its row."""

import contextlib
import copy
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, Self

import numpy as np

from valuelab import jit, state
from valuelab.agents.base import Agent
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.grading.episodes import Episode
from valuelab.grading.policy import Choices, Policy
from valuelab.mdp.grade import greedy
from valuelab.state import Arrays
from valuelab.training.loop import find_rows, play_episode, read_probabilities, read_values

SPARE_KEYS, TRIES = "spare_keys", "tries"  # What a run keeps beside the learner's own arrays.
_BOUND: dict[Hashable, Callable[..., Any]] = {}


class LearnedPolicy(Policy):
    """Greedy, if the agent has action values. Otherwise the learner gives each action's probability."""

    def __init__(self, agent: Agent, spaces: Spaces, indexer: Indexer, learner: Any) -> None:
        self.agent, self.spaces, self.indexer, self.learner = agent, spaces, indexer, learner
        self._readers: dict[Hashable, Callable[..., None]] = {}

    def decide(self, observations: Floats, allowed: Bools) -> Choices:
        if self.agent.has_values:
            return greedy(self.values(observations), allowed)
        probabilities = self._read(read_probabilities, self.rows(observations), observations, allowed)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))  # They may be float32.

    def on_model(self, truth: Truth) -> Choices:
        """Values need no mask, so states that look alike can share them."""
        if self.agent.has_values:
            return greedy(self.values(truth.observations)[truth.seen], truth.model.allowed)
        return self.decide(truth.observations[truth.seen], truth.model.allowed)

    def player(self, task: Task, gamma: float, rng: np.random.Generator) -> Callable[[], Episode]:
        """What it meets for the first time takes no row in the run's own table."""
        env = self.simulator(task, rng, copy.deepcopy(self.indexer))
        env.reset()
        return functools.partial(self.playing(rng, env), env, gamma, task.spaces.max_steps)

    def simulator(self, task: Task, rng: np.random.Generator, indexer: Indexer | None = None) -> Simulator:
        return task.simulator(rng, indexer or self.indexer, needs_numbers=not self.agent.tabular)

    def playing(
        self, rng: np.random.Generator, like: Simulator
    ) -> Callable[[Simulator, float, int], Episode]:
        """A function of a simulator like this one, γ and a step limit, which plays an episode."""
        draws = None if self.agent.has_values else rng
        kernel = self.bind(play_episode, like, self.learner, draws, 0.0, 0)

        def play(env: Simulator, gamma: float, max_steps: int) -> Any:
            with self._read_only() as learner:
                return kernel(env, learner, draws, gamma, max_steps)

        return play

    def rows(self, observations: Floats) -> Ints:
        rows = np.empty(len(observations), int)
        find_rows(self.indexer, observations, rows)
        return rows

    def values(self, observations: Floats, rows: Ints | None = None) -> Floats:
        """[observation, action], for observations given as [observation, number], and any known rows."""
        if not self.agent.has_values:
            raise ValuelabError(
                f"{self.agent.name} has no action values. Use run.probabilities(observation)."
            )
        return self._read(read_values, self.rows(observations) if rows is None else rows, observations)

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        """The form of a kernel that runs this learner.

        Working out Numba's types takes as long as a short run, so it is done once for each layout.
        """
        key = kernel, _layout(arguments)
        if key not in _BOUND:
            try:
                _BOUND[key] = jit.bind(kernel, *arguments, owner=type(self.learner))
            except Exception as error:  # Numba's refusals have no common base.
                if "NRT required but not enabled" not in str(error):
                    raise
                raise ValuelabError(
                    f"{self.agent.name} makes a new array while it acts or learns, which a built-in agent "
                    "may not. Arithmetic on whole arrays does that, and so does assigning to a slice. "
                    "Make each array in setup(), and fill it with a loop."
                ) from error
        return _BOUND[key]

    def _read(self, kernel: Callable[..., None], rows: Ints, *arrays: Any) -> Floats:
        # The kernel was bound for contiguous, writable arrays.
        arrays = tuple(array if array.flags.carray else array.copy() for array in arrays)
        out = np.empty((len(rows), self.spaces.actions))
        if kernel not in self._readers:
            self._readers[kernel] = self.bind(kernel, self.learner, rows, *arrays, out)
        with self._read_only() as learner:
            self._readers[kernel](learner, rows, *arrays, out)
        return out

    def _read_only(self) -> contextlib.AbstractContextManager[Any]:
        """The learner, for questions that must not change it."""
        return contextlib.nullcontext(self.learner)

    # What was learned, as arrays.

    def learned(self) -> Arrays:
        """A copy of what has been learned."""
        spare = {SPARE_KEYS: self.indexer.spare_keys} if self.indexer.spare_used[0] else {}
        return state.copied(self._arrays() | spare)

    def checkpointed(self) -> Any:
        """The learner as a part for `state`: all that training changes in it, and not only the policy."""
        return self.learner

    def restore(self, learned: Arrays) -> None:
        """Raises a ValuelabError unless the arrays fit, and leave the learner and the indexer sound."""
        self._fill(_of_learner(learned), views_of={"learner": self.learner})
        _restore_spare_rows(self.indexer, learned)

    def recall(self, snapshot: Arrays) -> None:
        """Like `restore`, for what `learned` gave in this process. Checking a whole replay would be slow."""
        self._fill(_of_learner(snapshot))
        _restore_spare_rows(self.indexer, snapshot)

    def check(self, learned: Arrays) -> None:
        """Raise what `restore` would, and change nothing."""
        _restore_spare_rows(copy.deepcopy(self.indexer), learned)
        latest = self.learned()
        self.restore(_of_learner(learned))
        self.recall(latest)

    @contextlib.contextmanager
    def recalling(self, snapshot: Arrays | None) -> Iterator[Self]:
        """Hold earlier values for a while, if there are any, and then carry on as before."""
        if not snapshot:
            yield self
            return
        latest = self.learned()
        self.recall(snapshot)
        try:
            yield self
        finally:
            self.recall(latest)

    def _arrays(self) -> Arrays:
        return self.agent.learned(self.learner)

    def _fill(self, arrays: Arrays, views_of: Any = None) -> None:
        rows, actions = self.indexer.rows, self.spaces.actions
        state.restore(self._arrays(), state.State(arrays), rows, actions, views_of=views_of)


def _restore_spare_rows(indexer: Indexer, learned: Arrays) -> None:
    if SPARE_KEYS in learned and indexer.rows:
        keys = learned[SPARE_KEYS]
        saved = {"indexer.spare_keys": keys, "indexer.spare_used": np.array([np.count_nonzero(keys)])}
        state.restore({"indexer": indexer}, state.State(saved))


def _of_learner(learned: Arrays) -> Arrays:
    return {name: array for name, array in learned.items() if name not in (SPARE_KEYS, TRIES)}


def _layout(value: Any) -> object:
    """All that decides the type which Numba gives a value."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_layout, value)) if isinstance(value, tuple) else type(value)
