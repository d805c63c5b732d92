"""A Python function, or a model with `predict`, as a policy."""

import inspect
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.spaces import flatten
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.policies.imported import ImportedPolicy

_MASK_NAMES = ("action_mask", "action_masks")  # Gymnasium's name, and sb3-contrib's.


def from_function(function: Callable[..., Any], task: Task, name: str, order: Ints | None) -> ImportedPolicy:
    """It is also given `deterministic=True` and the action mask, if it has parameters for them."""
    parameters, example = _parameters(function), task.example_observation()
    fixed = {"deterministic": True} if "deterministic" in parameters else {}
    mask_names = [keyword for keyword in _MASK_NAMES if keyword in parameters]
    actions = task.spaces.action_set
    takes_own_form = not actions.is_discrete and order is None

    def ask(observation: Floats, allowed: Bools) -> Floats:
        if mask_names and (hint := task.hint(observation)) is not None:
            allowed = hint if order is None else hint[order]
        masks = {
            keyword: actions.mask_of(allowed) if takes_own_form else allowed.copy() for keyword in mask_names
        }
        try:
            reply = function(task.spaces.texts.as_text(_unflatten(example, observation)), **fixed, **masks)
        except Exception as error:
            error.add_note(f"{name} was asked about {task.describe(observation)}.")
            raise
        answer = _numbers_in(reply)
        if answer is not None and takes_own_form and answer.size == len(actions.sizes):
            if (number := actions.number_of(answer)) is not None:
                return np.array(float(number))
        elif answer is not None and (answer.shape == (actions.count,) or not (answer.ndim or takes_own_form)):
            return answer
        raise ValuelabError(
            f"{name} returned {reply!r:.80} at {task.describe(observation)}. "
            f"Return {actions}, or {actions.count} action values."
        )

    def answer(observations: Floats, allowed: Bools) -> Floats:
        answers = list(map(ask, observations, allowed))
        if len({one.shape for one in answers}) > 1:
            raise ValuelabError(f"{name} returns both actions and action values. Keep to one of them.")
        return np.array(answers)

    return ImportedPolicy(name, task, answer, order, is_fixed=False)


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # Some built-in functions have no signature.
        return []


def _numbers_in(reply: Any) -> Floats | None:
    if isinstance(reply, tuple) and len(reply) == 2 and not isinstance(reply[1], numbers.Real):
        reply = reply[0]  # Stable-Baselines3 returns (action, state).
    try:
        answer = np.array(reply.tolist() if hasattr(reply, "tolist") else reply, object).squeeze()
        return answer.astype(float) if all(isinstance(one, numbers.Real) for one in answer.flat) else None
    except (ValueError, OverflowError):  # Arrays of different shapes, or an integer beyond any float.
        return None


def _unflatten(example: Any, flat: Floats) -> Any:
    """The numbers of an observation, in the form and types of `example`."""
    if isinstance(example, Mapping):
        keys = sorted(example)
        parts = dict(zip(keys, _unflatten([example[key] for key in keys], flat), strict=True))
        return {key: parts[key] for key in example}
    if isinstance(example, tuple | list):
        pieces = np.split(flat, np.cumsum([len(flatten(part)) for part in example])[:-1])
        return getattr(example, "_make", type(example))(map(_unflatten, example, pieces))
    # The first observation may hold integers even though later ones hold fractions.
    kind = np.asarray(example).dtype
    array = flat.astype(kind if kind.kind == "f" or (flat == flat.round()).all() else float)
    if isinstance(example, np.ndarray):
        return array.reshape(example.shape)
    return array[0] if isinstance(example, np.generic) else array.item()
