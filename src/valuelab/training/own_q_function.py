"""The Q-function of an agent that a user wrote: its code is checked, and its mistakes are explained."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.base import Agent
from valuelab.agents.one_class import refuse_unused_methods, require_methods
from valuelab.agents.own import guard, memory
from valuelab.agents.own.stand_in import stand_in
from valuelab.arrays import Floats
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.errors import ValuelabError
from valuelab.state import Arrays, prefixed, within
from valuelab.training.loop import train_until
from valuelab.training.q_function import QFunction

_OWN, _PROBE = "own.", "probe."


def new_q_function(agent: Agent, spaces: Spaces, rng: np.random.Generator) -> QFunction:
    """A user's learner is guarded. A subclass that only changes the settings of one of ours is not."""
    if not jit.is_users(type(agent)):
        return QFunction(agent, spaces, rng)
    with guard.blaming(agent.name, spaces.actions):
        q_function = QFunction(agent, spaces, rng)
        if jit.is_users(type(q_function.learner)):
            return OwnQFunction(q_function, rng)
    refuse_unused_methods(type(agent))
    return q_function


class OwnQFunction(QFunction):
    """Its `values` may remember or draw, so only training reaches the learner: all else asks a copy."""

    def __init__(self, built: QFunction, rng: np.random.Generator) -> None:
        self.spaces, self.indexer, self.agent = built.spaces, built.indexer, built.agent
        self.own: Any = built.learner
        self._rng, self._blame = rng, (self.agent.name, self.spaces.actions)
        require_methods(type(self.own))
        self._plain = guard.PlainGuard(self.own, self.spaces.actions)
        self._values_at(Observation(0, self.spaces.low.copy(), None))  # Python explains mistakes best.
        is_compiled = jit.is_compiled(type(self.own))
        self._guard = guard.CompiledGuard if is_compiled else guard.PlainGuard
        self.learner = self._guard(self.own, self.spaces.actions) if is_compiled else self._plain

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        try:
            bound = jit.bind(kernel, *arguments, owner=type(self.own))
        except Exception as error:  # Numba's refusals have no common base.
            raise guard.uncompilable(self.agent.name, error) from error
        call = guard.blamed(bound, *self._blame)

        def on_a_copy(*arguments: Any) -> Any:
            with stand_in(self.own, self._rng) as twin:
                guarded = self._guard(twin, self.spaces.actions)
                return call(*(guarded if one is self.learner else one for one in arguments))

        return call if kernel is train_until else on_a_copy

    def _arrays(self) -> Arrays:
        if not self._saves_attributes:
            return prefixed(_OWN, self.agent.learned(self.own))
        attributes = {name: value for name, value in vars(self.own).items() if name not in vars(self.agent)}
        arrays, left_out = memory.remember(attributes)
        probe = {}
        if left_out and (seen := self._plain.last_seen):
            # Whether those mattered shows in whether a restored learner still gives these values.
            probe = {"row": np.array(seen.row), "numbers": seen.numbers, "values": self._values_at(seen)}
        return prefixed(_OWN, arrays) | prefixed(_PROBE, probe)

    def _check_learner(self, learned: Arrays) -> None:
        """Attributes may come, go and change their shapes, so only the learner's own code can judge them."""
        if not hasattr(self.own, "__dict__"):
            super()._check_learner(learned)

    def _fill(self, learned: Arrays) -> None:
        if not self._saves_attributes:
            wanted = self._arrays()  # A new learner may lack some that only training makes.
            super()._fill({name: array for name, array in learned.items() if name in wanted})
        elif not self._recall(learned):
            raise ValuelabError(
                f"{self.agent.name} was graded, but cannot be restored to act or be drawn. A run keeps "
                "only arrays, numbers, and lists and dictionaries of numbers. Use those, or "
                "give it a method learned(self, learner) that returns its arrays by name."
            )

    def _recall(self, learned: Arrays) -> bool:
        """Set the learner's attributes, and say whether it then gives the values that it gave before."""
        with guard.blaming(*self._blame):
            memory.recall(vars(self.own), within(_OWN, learned))
            if not (probe := within(_PROBE, learned)):
                return True
            seen = Observation(int(probe["row"]), probe["numbers"], None)
            return np.allclose(self._values_at(seen), probe["values"])

    def _values_at(self, observation: Observation) -> Floats:
        with guard.blaming(*self._blame), stand_in(self.own, self._rng) as twin:
            return guard.PlainGuard(twin, self.spaces.actions).values(observation)

    @property
    def _saves_attributes(self) -> bool:
        """Otherwise the arrays are those of a NamedTuple, or those that the agent names itself."""
        return hasattr(self.own, "__dict__") and type(self.agent).learned is Agent.learned
