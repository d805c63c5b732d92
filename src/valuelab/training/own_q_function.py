"""The Q-function of an agent that a user wrote: its code is checked, and its mistakes are explained."""

from collections.abc import Callable
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.base import Agent
from valuelab.agents.own import guard, memory
from valuelab.agents.own.one_class import require_methods
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.errors import ValuelabError
from valuelab.state import Arrays, fill
from valuelab.training.q_function import QFunction

_PREFIX, _PROBE = "own.", "probe."


def new_q_function(agent: Agent, spaces: Spaces, rng: np.random.Generator) -> QFunction:
    """A subclass that only changes one of our agents' settings needs no watching."""
    if not jit.is_users(type(agent)):
        return QFunction(agent, spaces, rng)
    with guard.blaming(agent.name, spaces.actions):
        q_function = QFunction(agent, spaces, rng)
        return OwnQFunction(q_function) if jit.is_users(type(q_function.learner)) else q_function


class OwnQFunction(QFunction):
    def __init__(self, built: QFunction) -> None:
        vars(self).update(vars(built))
        self.own: Any = built.learner
        self._culprit = self.agent.name, self.spaces.actions
        require_methods(type(self.own), "values", "learn")
        self._plain = guard.PlainGuard(self.own, self.spaces.actions)
        self._plain.values(Observation(0, self.spaces.low.copy(), None))  # Python explains mistakes best.
        is_compiled = jit.is_compiled(type(self.own))
        self.learner = guard.CompiledGuard(self.own, self.spaces.actions) if is_compiled else self._plain

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        try:
            bound = jit.bind(kernel, *arguments, owner=type(self.own))
        except Exception as error:  # Numba's refusals have no common base.
            raise guard.uncompilable(self.agent.name, error) from error
        return guard.blamed(bound, *self._culprit)

    def _arrays(self) -> Arrays:
        if not self._saves_attributes:
            return {_PREFIX + name: array for name, array in self.agent.learned(self.own).items()}
        attributes = {name: value for name, value in vars(self.own).items() if name not in vars(self.agent)}
        arrays, left_out = memory.remember(attributes)
        arrays = {_PREFIX + name: array for name, array in arrays.items()}
        if left_out and (seen := self._plain.last_seen):
            # Whether those mattered shows in whether a restored learner still gives these values.
            with guard.blaming(*self._culprit):
                probe = {
                    "row": np.array(seen.row),
                    "numbers": seen.numbers,
                    "values": self._plain.values(seen),
                }
            arrays |= {_PROBE + name: array for name, array in probe.items()}
        return arrays

    def _fill(self, learned: Arrays) -> None:
        if not self._saves_attributes:
            fill(self._arrays(), learned)
            return
        own = {
            name.removeprefix(_PREFIX): array for name, array in learned.items() if name.startswith(_PREFIX)
        }
        memory.recall(vars(self.own), own)
        if _PROBE + "row" in learned:
            with guard.blaming(*self._culprit):
                values = self._plain.values(
                    Observation(int(learned[_PROBE + "row"]), learned[_PROBE + "numbers"], None)
                )
            if not np.allclose(values, learned[_PROBE + "values"]):
                raise ValuelabError(
                    f"{self.agent.name} was graded, but cannot be restored to act or be drawn. A run keeps "
                    "only arrays, numbers, and lists and dictionaries of numbers. Use those, or "
                    "give it a method learned(self, learner) that returns its arrays by name."
                )

    @property
    def _saves_attributes(self) -> bool:
        """Otherwise the arrays are those of a NamedTuple, or those that the agent names itself."""
        return hasattr(self.own, "__dict__") and type(self.agent).learned is Agent.learned
