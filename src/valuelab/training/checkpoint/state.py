"""Everything in a run that changes as it trains, taken out as arrays and plain numbers, and put back."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.mlp import MLP
from valuelab.agents.deep.replay import Replay
from valuelab.agents.exploration import Explorer
from valuelab.agents.linear.tiles import TileCoder
from valuelab.agents.tabular.experience import Experience
from valuelab.agents.tabular.trail import Trail
from valuelab.agents.traces import Traces
from valuelab.envs.indexer import Indexer
from valuelab.envs.maze_task import MazeSimulator
from valuelab.envs.model_task import ModelSimulator
from valuelab.state import Arrays, prefixed, within
from valuelab.training import schema
from valuelab.training.checkpoint import attributes
from valuelab.training.checkpoint.attributes import Unsaveable
from valuelab.training.checkpoint.indices import are_in_range
from valuelab.training.curves import Point
from valuelab.training.trainer import Trainer
from valuelab.training.trials import STATE_SCHEMA

Fields = Mapping[type, Collection[str]]

# These need no saving: the settings and the environment decide them, as they do every read-only array.
_DERIVED: Fields = {
    Experience: ("best",),  # Worked out again from the values, when it is needed.
    Encoder: ("dense", "one_hot", "first_category", "fitted"),
    Indexer: ("low", "scale", "digits", "counted"),
    MazeSimulator: ("dynamics", "is_goal"),
    MLP: ("widths", "padded_widths", "weights_at", "signals_at"),
    ModelSimulator: ("numbers", "allowed"),
    TileCoder: TileCoder._fields,
}
# A Python environment cannot be saved, so these begin afresh with its next episode.
_WITHIN_EPISODE: Fields = {
    Explorer: ("promised",),
    Replay: ("episode_ended",),
    Traces: Traces._fields,
    Trail: Trail._fields,
}
# These fill up from the front, and are often mostly empty. Only the part in use is saved.
_FILLING: Fields = {
    Replay: ("inputs", "next_inputs", "next_allowed", "action", "reward", "terminated", "is_last"),
    Experience: ("row", "action", "next_row", "times", "mean_reward", "next_from", "next_into"),
}
_NUMBERS: schema.Schema = {
    "generators": schema.dict_of(bool),
    "own": attributes.SCHEMA,
    "keeper": STATE_SCHEMA,  # The trials, under the name that saved checkpoints use.
    "points": schema.list_of(schema.list_of(schema.number, len(Point._fields))),
    "seconds": schema.amount,
}


class State(NamedTuple):
    arrays: Arrays  # Views, which hold good until training goes on.
    numbers: dict[str, Any]


class _Leaf(NamedTuple):
    """An array or a generator that training changes in place."""

    value: Any
    used: int | None = None  # The rows in use, of an array that fills up.


def take(trainer: Trainer) -> State:
    """Raises Unsaveable for a user's agent that could not be put back exactly."""
    leaves = _changing(trainer)
    arrays = {
        name: value if used is None else value[:used]
        for name, (value, used) in leaves.items()
        if isinstance(value, np.ndarray)
    }
    own_arrays, own_numbers = attributes.take(_attributes(trainer), arrays.values())
    numbers = {
        "generators": {
            name: leaf.value.bit_generator.state for name, leaf in leaves.items() if name not in arrays
        },
        "own": own_numbers,
        "keeper": trainer.trials.state(),
        "points": trainer.points,
        "seconds": trainer.seconds,
    }
    return State(arrays | prefixed("own.", own_arrays) | prefixed("kept.", trainer.trials.kept), numbers)


def check(state: State, trainer: Trainer) -> None:
    """Raise a ValueError or the like unless a new trainer could have come to this state. Changes nothing."""
    state = _upgraded(state)
    schema.check(state.numbers, _NUMBERS)
    leaves, generators = _changing(trainer), state.numbers["generators"]
    arrays = {name: array for name, array in state.arrays.items() if not name.startswith(("own.", "kept."))}
    if leaves.keys() != {*arrays, *generators}:
        raise ValueError("it has other parts")
    for name, leaf in leaves.items():
        if not isinstance(leaf.value, np.ndarray):
            type(leaf.value.bit_generator)(0).state = generators[name]
        elif (arrays[name].dtype, arrays[name].shape) != (leaf.value.dtype, _room(leaf, arrays[name]).shape):
            raise ValueError(f"{name} has another shape or type")
    for path, part in _tuples(trainer):
        saved = {field: arrays[name] for field in part._fields if (name := f"{path}.{field}") in arrays}
        if not are_in_range(part, saved, trainer):
            raise ValueError(f"{path} has an index out of range")
    steps = [0, *(Point(*point).steps for point in state.numbers["points"]), *arrays["tally.steps"]]
    if steps != sorted(steps):
        raise ValueError("its curves do not lead up to its step")
    if kept := within("kept.", state.arrays):
        trainer.q_function.check(kept)
    attributes.decode(within("own.", state.arrays), state.numbers["own"])


def put_back(state: State, trainer: Trainer) -> None:
    """Bring a new trainer to a state that has passed `check`."""
    arrays, numbers = _upgraded(state)
    for name, leaf in _changing(trainer).items():
        if isinstance(leaf.value, np.ndarray):
            _room(leaf, arrays[name])[...] = arrays[name]
        else:
            leaf.value.bit_generator.state = numbers["generators"][name]
    if not isinstance(learner := _learner(trainer), tuple):
        attributes.put_back(learner, attributes.decode(within("own.", arrays), numbers["own"]))
    trainer.trials.put_back(numbers["keeper"], within("kept.", arrays))
    trainer.points, trainer.seconds = [Point(*point) for point in numbers["points"]], numbers["seconds"]
    if trainer.task.spaces.in_python:
        if trainer.tally.episode_steps[0]:
            trainer.tally.end_episode(succeeded=False)
        trainer.env.reset()


def constants(trainer: Trainer) -> Arrays:
    """What defines a compiled environment. A state makes sense only with the very same."""
    if trainer.task.spaces.in_python:
        return {}
    changing = _changing(trainer)
    return {
        name: np.asarray(member)
        for name, member, _ in _members("env", trainer.env, {})
        if not (name in changing or member is None or isinstance(member, tuple))
    }


def _upgraded(state: State) -> State:
    """Format 1 has no greedy returns, and does not say when its best values were tried."""
    arrays, numbers = state
    if "kept_step" in numbers["keeper"]:
        return state
    trials = {"kept_step": None, "latest_return": math.nan, **numbers["keeper"]}
    points = [[*point, math.nan] for point in numbers["points"]]
    return State(arrays, numbers | {"keeper": trials, "points": points})


def _changing(trainer: Trainer) -> dict[str, _Leaf]:
    leaves = {}
    for name, member, used in _all_members(trainer):
        is_array = attributes.is_array(member)
        if isinstance(member, np.random.Generator) or (is_array and member.flags.writeable):
            leaves[name] = _Leaf(member, used)
        elif not (is_array or isinstance(member, (*attributes.PLAIN, np.generic, tuple))):
            raise Unsaveable(name.removeprefix("learner."))
    return leaves


def _tuples(trainer: Trainer) -> list[tuple[str, Any]]:
    return [(name, member) for name, member, _ in _all_members(trainer) if hasattr(member, "_fields")]


def _all_members(trainer: Trainer) -> Iterator[tuple[str, Any, int | None]]:
    parts: dict[str, Any] = {
        "explorer": trainer.explorer,
        "tally": trainer.tally,
        "indexer": trainer.q_function.indexer,
        "rng": (trainer.rngs.env, trainer.rngs.learner),
    }
    if isinstance(learner := _learner(trainer), tuple):
        parts["learner"] = learner
    for name, value in _attributes(trainer).items():
        if attributes.changes_in_place(value):
            parts[f"learner.{name}"] = value
    if not (in_python := trainer.task.spaces.in_python):
        parts["env"] = trainer.env
    for path, part in parts.items():
        yield from _members(path, part, {**_DERIVED, **(_WITHIN_EPISODE if in_python else {})})


def _members(
    path: str, part: Any, left_out: Fields, used: int | None = None
) -> Iterator[tuple[str, Any, int | None]]:
    """The part and all within it: each with its dotted name and, if it fills up, its rows in use."""
    yield path, part, used
    if isinstance(part, tuple):
        for name, member in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
            if name not in left_out.get(type(part), ()):
                used = _rows_in_use(part) if name in _FILLING.get(type(part), ()) else None
                yield from _members(f"{path}.{name}", member, left_out, used)


def _rows_in_use(part: Any) -> int:
    return int(part.size() if isinstance(part, Replay) else part.outcomes[0])


def _room(leaf: _Leaf, saved: Any) -> Any:
    """Where a saved array goes."""
    return leaf.value if leaf.used is None else leaf.value[: len(saved)]


def _learner(trainer: Trainer) -> Any:
    """A user's learner without the guard round it."""
    return getattr(trainer.q_function, "own", trainer.q_function.learner)


def _attributes(trainer: Trainer) -> dict[str, Any]:
    """Those of a learner in plain Python, less its settings. It may give them new values at any step."""
    if isinstance(learner := _learner(trainer), tuple):
        return {}
    if not hasattr(learner, "__dict__"):
        raise Unsaveable("__slots__")
    settings = vars(trainer.agent)
    return {name: value for name, value in vars(learner).items() if value is not settings.get(name, learner)}
