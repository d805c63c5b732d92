"""What stands between a user's learner and the loop, which checks nothing."""

import contextlib
import numbers
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer, Schedule
from valuelab.agents.greedy import is_allowed
from valuelab.agents.update import Update
from valuelab.arrays import Floats
from valuelab.envs.crash import users_traceback
from valuelab.envs.steps import Observation, Step
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, compiles_to


class _BadReturn(Exception):
    """A method returned the wrong thing. Compiled code can raise only a constant message."""


_VALUES = "values() must return {actions} numbers, one for each action."
_PROBABILITIES = "probabilities() must return {actions} numbers that sum to 1, with 0 for a masked action."
_ACTION = "act() must return an allowed action, a whole number from 0 to below {actions}."


@compiles_to(lambda answer: answer, inlined=True)
def _as_array(answer: Any) -> Floats:
    """An empty one, for anything but a run of numbers."""
    array = np.asarray(answer)
    return array if array.ndim == 1 and array.dtype.kind in "biuf" else np.zeros(0)


@compiles_to(lambda update, step, seen: update, inlined=True)
def _learned(update: Any, step: Step, seen: list[Observation] | None) -> Any:
    if not (update is None or isinstance(update, numbers.Real | Update)):
        raise TypeError(f"learn() must return its loss as one number, or nothing, not {update!r}")
    if seen is not None:
        seen[:] = [step.state]
    return update


@compiled
class ValueGuard(NamedTuple):
    learner: Any
    actions: int
    seen: Any  # For a learner in plain Python, a list of the latest observation that it learned from.

    def values(self, observation: Observation) -> Floats:
        values = _as_array(self.learner.values(observation))
        if len(values) != self.actions:
            raise _BadReturn(_VALUES)
        for value in values:
            if value != value:
                raise FloatingPointError("values() returned NaN")
        return values

    def learn(self, step: Step, explorer: Explorer) -> Any:
        guarded = GuardedExplorer(explorer, explorer.tries, explorer.schedule)
        return _learned(self.learner.learn(step, guarded), step, self.seen)


@compiled
class GuardedExplorer(NamedTuple):
    """The explorer as a user's learner gets it: the values that it asks for are checked too."""

    explorer: Explorer
    tries: Any
    schedule: Schedule

    def next_action(self, learner: Any, step: Step) -> int:
        return self.explorer.next_action(ValueGuard(learner, self.tries.shape[1], None), step)

    def expectation(self, learner: Any, state: Observation) -> float:
        return self.explorer.expectation(ValueGuard(learner, self.tries.shape[1], None), state)


@compiled
class PolicyGuard(NamedTuple):
    """The same, for a learner without action values."""

    learner: Any
    actions: int
    seen: Any

    def probabilities(self, observation: Observation) -> Floats:
        probabilities, total = _as_array(self.learner.probabilities(observation)), 0.0
        for action in range(min(len(probabilities), self.actions)):
            is_possible = is_allowed(observation.allowed, action) and probabilities[action] > 0
            total += probabilities[action] if is_possible or probabilities[action] == 0 else np.nan
        if len(probabilities) != self.actions or not abs(total - 1) < 1e-5:
            raise _BadReturn(_PROBABILITIES)
        return probabilities

    def act(self, observation: Observation) -> int:
        action: int = self.learner.act(observation)
        if not (0 <= action < self.actions and is_allowed(observation.allowed, action)):
            raise _BadReturn(_ACTION)
        return int(action)

    def learn(self, step: Step) -> Any:
        return _learned(self.learner.learn(step), step, self.seen)


@contextlib.contextmanager
def users_errors(name: str, actions: int) -> Iterator[None]:
    """Within this runs a user's code: an exception is reported with their frames, and none of ours."""
    try:
        yield
    except ValuelabError:
        raise
    except Exception as error:
        raise _explained(name, actions, error) from error


def with_users_errors(kernel: Callable[..., Any], name: str, actions: int) -> Callable[..., Any]:
    """The same for a kernel, except that what comes from a Python environment passes through."""

    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except Exception as error:
            files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)][1:]
            if isinstance(error, ValuelabError) or (files and __file__ not in files):
                raise
            advice = "" if files else " Remove @compiled to see which line."
            raise _explained(name, actions, error, advice) from error

    return call


def _explained(name: str, actions: int, error: Exception, advice: str = "") -> ValuelabError:
    if isinstance(error, _BadReturn):
        return ValuelabError(f"{name}.{str(error).format(actions=actions)}")
    return ValuelabError(f"The agent {name} failed.{advice}\n{users_traceback(error)}")
