"""Everything in a run that changes as it trains, taken out as arrays and plain numbers, and put back."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.deep.encoder import Encoder
from valuelab.agents.deep.mlp import MLP
from valuelab.agents.deep.replay import Replay
from valuelab.agents.exploration import Explorer
from valuelab.agents.linear.tiles import TileCoder
from valuelab.agents.own import memory
from valuelab.agents.tabular.trail import Trail
from valuelab.agents.traces import Traces
from valuelab.envs.indexer import Indexer
from valuelab.envs.maze_task import MazeSimulator
from valuelab.envs.model_task import ModelSimulator
from valuelab.state import Arrays
from valuelab.training.trainer import Trainer

Fields = Mapping[type, Collection[str]]

# The settings and the environment decide these, as they do every read-only array.
_CONSTANT: Fields = {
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
_PLAIN = (type(None), bool, int, float, str)


@dataclasses.dataclass
class Snapshot:
    arrays: Arrays  # Views, which hold good until training goes on.
    numbers: dict[str, Any]


class Unsaveable(Exception):
    """A user's agent keeps something that could not be put back exactly."""


def take(trainer: Trainer) -> Snapshot:
    live = dict(_changing(trainer))
    arrays = {name: leaf for name, leaf in live.items() if isinstance(leaf, np.ndarray)}
    if isinstance(replay := getattr(trainer.q_function.learner, "replay", None), Replay):
        # Most of a large replay is often still empty.
        arrays |= {name: arrays[name][: replay.size()] for name in arrays if ".replay." in name}
    own = _take_attributes(_attributes(trainer), arrays.values())
    numbers = {
        "generators": {name: leaf.bit_generator.state for name, leaf in live.items() if name not in arrays},
        "own": own.numbers,
        "keeper": trainer.trials.standing(),
        "points": trainer.points,
        "seconds": trainer.seconds,
    }
    arrays |= _prefixed("own.", own.arrays) | _prefixed("kept.", trainer.trials.kept)
    return Snapshot(arrays, numbers)


def fits(snapshot: Snapshot, trainer: Trainer) -> bool:
    """Whether it has the very parts of a new trainer, which it may not if the code has since changed."""
    live = dict(_changing(trainer))
    arrays = {
        name: array for name, array in snapshot.arrays.items() if not name.startswith(("own.", "kept."))
    }
    return live.keys() == {*arrays, *snapshot.numbers["generators"]} and all(
        (saved.dtype, saved.shape) == (live[name].dtype, _room(name, live[name], saved).shape)
        for name, saved in arrays.items()
    )


def put_back(snapshot: Snapshot, trainer: Trainer) -> None:
    """Make a new trainer the one that the snapshot was taken from."""
    arrays, numbers = snapshot.arrays, snapshot.numbers
    for name, leaf in _changing(trainer):
        if isinstance(leaf, np.ndarray):
            _room(name, leaf, arrays[name])[...] = arrays[name]
        else:
            leaf.bit_generator.state = numbers["generators"][name]
    if not isinstance(learner := _learner(trainer), tuple):
        attributes = _attributes(trainer)
        _put_attributes(Snapshot(_within("own.", arrays), numbers["own"]), attributes)
        vars(learner).update(attributes)
    trainer.trials.take_up(numbers["keeper"], _within("kept.", arrays))
    trainer.points, trainer.seconds = list(map(tuple, numbers["points"])), numbers["seconds"]
    if trainer.task.spaces.in_python:
        if trainer.tally.episode_steps[0]:
            trainer.tally.end_episode(succeeded=False)
        trainer.env.reset()


def constants(trainer: Trainer) -> Arrays:
    """What defines a compiled environment. A snapshot makes sense only with the very same."""
    if trainer.task.spaces.in_python:
        return {}
    changing = dict(_changing(trainer))
    leaves = _leaves("env", trainer.env, {})
    return {name: np.asarray(leaf) for name, leaf in leaves if name not in changing and leaf is not None}


def _changing(trainer: Trainer) -> Iterator[tuple[str, Any]]:
    """Each array and generator that training changes in place."""
    parts: dict[str, Any] = {
        "explorer": trainer.explorer,
        "tally": trainer.tally,
        "indexer": trainer.q_function.indexer,
        "rng": trainer.training_rngs,
    }
    if isinstance(learner := _learner(trainer), tuple):
        parts["learner"] = learner
    parts |= {f"learner.{name}": part for name, part in _attributes(trainer).items() if _is_in_place(part)}
    if not (in_python := trainer.task.spaces.in_python):
        parts["env"] = trainer.env
    for path, part in parts.items():
        for name, leaf in _leaves(path, part, {**_CONSTANT, **(_WITHIN_EPISODE if in_python else {})}):
            if isinstance(leaf, np.random.Generator) or (_is_array(leaf) and leaf.flags.writeable):
                yield name, leaf
            elif not (_is_array(leaf) or isinstance(leaf, (*_PLAIN, np.generic))):
                raise Unsaveable(name.removeprefix("learner."))


def _leaves(path: str, part: Any, left_out: Fields) -> Iterator[tuple[str, Any]]:
    if not isinstance(part, tuple):
        yield path, part
        return
    for name, member in zip(getattr(part, "_fields", range(len(part))), part, strict=True):
        if name not in left_out.get(type(part), ()):
            yield from _leaves(f"{path}.{name}", member, left_out)


def _room(name: str, array: Any, saved: Any) -> Any:
    return array[: len(saved)] if ".replay." in name and saved.ndim else array


def _learner(trainer: Trainer) -> Any:
    return getattr(trainer.q_function, "own", trainer.q_function.learner)


def _attributes(trainer: Trainer) -> dict[str, Any]:
    """Those of a learner in plain Python, less its settings. It may give them new values at any step."""
    if isinstance(learner := _learner(trainer), tuple):
        return {}
    if not hasattr(learner, "__dict__"):
        raise Unsaveable("__slots__")
    settings = vars(trainer.agent)
    return {name: value for name, value in vars(learner).items() if value is not settings.get(name, learner)}


def _take_attributes(attributes: dict[str, Any], others: Collection[Any]) -> Snapshot:
    taken, seen = Snapshot({}, {"plain": {}, "scalars": [], "tables": []}), list(others)
    for name, value in attributes.items():
        if type(value) in _PLAIN:
            taken.numbers["plain"][name] = value
        elif isinstance(value, np.number | np.bool_):
            taken.arrays[name] = np.asarray(value)
            taken.numbers["scalars"].append(name)
        elif _is_array(value) and not any(np.may_share_memory(value, other) for other in seen):
            taken.arrays[name] = value
            seen.append(value)
        elif _is_table(value) and (arrays := memory.remember({name: value})[0]):
            taken.arrays |= arrays
            taken.numbers["tables"].append(name)
        elif not _is_in_place(value):
            raise Unsaveable(name)
    return taken


def _put_attributes(saved: Snapshot, attributes: dict[str, Any]) -> None:
    attributes |= saved.numbers["plain"]
    for name in saved.numbers["tables"]:
        attributes[name] = table if isinstance(table := attributes.get(name), dict) else {}
        memory.recall(attributes, {key: saved.arrays.pop(key) for key in (name, f"{name}.keys")})
    for name, array in saved.arrays.items():
        attributes[name] = array[()] if name in saved.numbers["scalars"] else array


def _is_in_place(value: Any) -> bool:
    return isinstance(value, np.random.Generator) or (
        isinstance(value, tuple) and jit.is_compiled(type(value))
    )


def _is_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biuf"


def _is_table(value: Any) -> bool:
    """A dictionary of arrays or of floats, which come back as they were. Lists would not."""
    return isinstance(value, dict) and (
        all(map(_is_array, value.values())) or all(isinstance(entry, float) for entry in value.values())
    )


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _within(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
