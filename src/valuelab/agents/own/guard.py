"""What stands between a user's learner and the loop, which checks nothing."""

import contextlib
import linecache
import numbers
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.exploration import Explorer, Schedule
from valuelab.agents.update import Update, loss_of
from valuelab.arrays import Floats, Ints
from valuelab.envs.crash import is_plumbing, users_traceback
from valuelab.envs.steps import Observation, Step
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, inline


class _BadValues(Exception):
    """Compiled code can raise only a constant message."""


@inline
def _checked(values: Floats, actions: int) -> Floats:
    if len(values) != actions:
        raise _BadValues
    for value in values:
        if value != value:
            raise FloatingPointError("values() returned NaN")
    return values


@compiled
class CompiledGuard(NamedTuple):
    learner: Any
    actions: int

    def values(self, observation: Observation) -> Floats:
        return _checked(self.learner.values(observation), self.actions)

    def learn(self, step: Step, explorer: Explorer) -> float | None:
        loss = self.learner.learn(step, GuardedExplorer(explorer, explorer.tries, explorer.schedule))
        return None if loss is None else loss_of(loss)


@compiled
class GuardedExplorer(NamedTuple):
    """The explorer as a user's learner gets it: the values that it asks for are checked too."""

    explorer: Explorer
    tries: Ints
    schedule: Schedule

    def next_action(self, learner: Any, step: Step) -> int:
        return self.explorer.next_action(CompiledGuard(learner, self.tries.shape[1]), step)

    def expectation(self, learner: Any, state: Observation) -> float:
        return self.explorer.expectation(CompiledGuard(learner, self.tries.shape[1]), state)


class PlainGuard:
    def __init__(self, learner: Any, actions: int) -> None:
        self.learner, self.actions = learner, actions
        self.last_seen: Observation | None = None

    def values(self, observation: Observation) -> Floats:
        values = np.asarray(self.learner.values(observation))
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise _BadValues
        return _checked(values, self.actions)

    def learn(self, step: Step, explorer: Explorer) -> Any:
        self.last_seen = step.state
        loss = self.learner.learn(step, GuardedExplorer(explorer, explorer.tries, explorer.schedule))
        if not (loss is None or isinstance(loss, numbers.Real | Update)):
            raise TypeError(f"learn() must return its loss as one number, or nothing, not {loss!r}")
        return loss


@contextlib.contextmanager
def blaming(name: str, actions: int) -> Iterator[None]:
    """Within this runs a user's code: an exception is reported with their frames, and none of ours."""
    try:
        yield
    except ValuelabError:
        raise
    except Exception as error:
        raise _blame(name, actions, error) from error


def blamed(kernel: Callable[..., Any], name: str, actions: int) -> Callable[..., Any]:
    """The same for a kernel, except that what comes from a Python environment passes through."""

    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except Exception as error:
            files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)][1:]
            if isinstance(error, ValuelabError) or (files and __file__ not in files):
                raise
            advice = "" if files else " Remove @compiled to see which line."
            raise _blame(name, actions, error, advice) from error

    return call


def uncompilable(name: str, error: Exception) -> ValuelabError:
    """Numba reports every call on the way down. The innermost place in the user's code is what matters."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    places = re.findall(r'File "(.+)", line (\d+)', text) + re.findall(r" (?:at|from) (\S+) \((\d+)\)", text)
    theirs = [(file, line) for file, line in places if not is_plumbing(file)]
    where = ""
    for file, line in theirs[:1]:
        where = f"\n  {file}, line {line}: {linecache.getline(file, int(line)).strip()}"
    reason = re.split(r"Failed in nopython mode pipeline.*\n|raised a specific error:\n", text)[-1]
    reason = re.sub(r"\b(?!Function|Module)([A-Z]\w*)\(.*\)", r"\1", reason.strip().splitlines()[0])
    return ValuelabError(
        f"{name} cannot be compiled. Numba says: {reason}{where}\n"
        "Use numbers and NumPy arrays, and change arrays in place: an attribute cannot be assigned. Return "
        "an array from values(), and a number or nothing from learn(). Or remove @compiled."
    )


def _blame(name: str, actions: int, error: Exception, advice: str = "") -> ValuelabError:
    if isinstance(error, _BadValues):
        return ValuelabError(f"{name}.values() must return {actions} numbers, one for each action.")
    return ValuelabError(f"The agent {name} failed.{advice}\n{users_traceback(error)}")
