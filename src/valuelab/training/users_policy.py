"""Building a run's policy. In one that a user wrote, the code is checked and its mistakes are explained."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from valuelab import jit, state
from valuelab.agents import guard
from valuelab.agents.base import Agent
from valuelab.agents.lazy_copy import lazy_copy
from valuelab.agents.one_class import refuse_unused_methods, require_methods
from valuelab.envs.crash import uncompilable
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.errors import ValuelabError
from valuelab.state import Arrays, prefixed, within
from valuelab.training.policy import LearnedPolicy

_OWN, _PROBE = "own.", "probe."
_ADVICE = (
    "Use numbers and NumPy arrays, and change arrays in place: an attribute cannot be assigned. Return "
    "an array from values() or probabilities(), and a number or nothing from learn()."
)


def new_policy(
    agent: Agent, spaces: Spaces, rng: np.random.Generator, needs_rows: bool = False
) -> LearnedPolicy:
    """One that knows nothing yet. A user's learner is guarded, and may read any observation's row."""
    is_users, indexer = jit.is_users(type(agent)), Indexer.of(spaces, agent.bins)
    with guard.users_errors(agent.name, spaces.actions) if is_users else contextlib.nullcontext():
        agent = agent.suited_to(spaces, indexer.rows)
        learner = agent.build(spaces, indexer.rows, rng)
        if jit.is_users(type(learner)):
            return UsersPolicy(agent, spaces, indexer, learner, rng)
    refuse_unused_methods(type(agent))
    state.flatten(learner)  # One that could not be saved is refused now, and not after training.
    return LearnedPolicy(
        agent, spaces, indexer if needs_rows or agent.uses_rows else indexer.without_rows(), learner
    )


class UsersPolicy(LearnedPolicy):
    """Its learner may remember or draw when asked, so only training reaches it: all else asks a copy."""

    def __init__(
        self, agent: Agent, spaces: Spaces, indexer: Indexer, own: Any, rng: np.random.Generator
    ) -> None:
        require_methods(type(own), agent.learner_methods)
        self.own, self._rng, self._name_and_actions = own, rng, (agent.name, spaces.actions)
        guarded = guard.ValueGuard if agent.has_values else guard.PolicyGuard
        self._seen: list[Observation] | None = None if jit.is_compiled(type(own)) else []
        super().__init__(agent, spaces, indexer, guarded(own, spaces.actions, self._seen))
        self._answer(Observation(0, spaces.low.copy(), None))  # Plain Python gives the clearest errors.

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        try:
            bound = jit.bind(kernel, *arguments, owner=type(self.own))
        except Exception as error:  # Numba's refusals have no common base.
            raise uncompilable(self.agent.name, error, _ADVICE) from error
        return guard.with_users_errors(bound, *self._name_and_actions)

    @contextlib.contextmanager
    def _read_only(self) -> Iterator[Any]:
        with lazy_copy(self.own, self._rng) as copy:
            yield self.learner._replace(learner=copy)

    def _answer(self, observation: Observation) -> Any:
        with guard.users_errors(*self._name_and_actions), self._read_only() as learner:
            return (
                learner.values(observation) if self.agent.has_values else learner.probabilities(observation)
            )

    def checkpointed(self) -> Any:
        """Without the guard, and without the settings that the learner has left as they were."""
        if isinstance(self.own, tuple) or not hasattr(self.own, "__dict__"):
            return self.own
        settings, now = vars(self.agent).items(), vars(self.own)
        return state.Attributes(self.own, [name for name, value in settings if now.get(name, now) is value])

    def check(self, learned: Arrays) -> None:
        """A plain object's attributes may come, go and change shape, so only its own code can judge them."""
        if isinstance(self.own, tuple):
            super().check(learned)

    def _learned_part(self) -> Any:
        """The arrays that the agent names, or else all that its learner has."""
        cls = type(self.agent)
        is_one_class = cls.build is Agent.build  # It may have more than the built-in rule that it extends.
        if cls.learned is not Agent.learned and (jit.is_users(cls.learned) or not is_one_class):  # type: ignore[arg-type]
            return self.agent.learned(self.own)
        return state.Attributes(self.own, vars(self.agent)) if hasattr(self.own, "__dict__") else self.own

    def _arrays(self) -> Arrays:
        saved, probe = state.flatten(self._learned_part()), {}
        if self._seen and any(name not in saved.arrays for name in saved.inexact):
            # Some attribute cannot be saved. Keep one answer, to check that a restored learner gives it too.
            (seen,) = self._seen
            probe = {"row": np.array(seen.row), "numbers": seen.numbers}
            probe["values"] = self._answer(seen._replace(allowed=None))
        return prefixed(_OWN, saved.arrays) | prefixed(_PROBE, probe)

    def _fill(self, arrays: Arrays, views_of: Any = None) -> None:
        part, own, probe = self._learned_part(), within(_OWN, arrays), within(_PROBE, arrays)
        if isinstance(part, dict):  # A new learner may lack some that only training makes.
            own = {name: array for name, array in own.items() if name in part}
        with guard.users_errors(*self._name_and_actions):
            rows, actions = self.indexer.rows, self.spaces.actions
            state.restore(part, state.State(own), rows, actions, views_of=views_of)
            seen = probe and Observation(int(probe["row"]), probe["numbers"], None)
            if seen and not np.allclose(self._answer(seen), probe["values"]):
                raise ValuelabError(
                    f"{self.agent.name} was graded, but cannot be restored to act or be drawn. A run keeps "
                    "only arrays, numbers, and lists and dictionaries of numbers. Use those, or "
                    "give it a method learned(self, learner) that returns its arrays by name."
                )
