"""The attributes of a user's plain-Python learner in a checkpoint: only what comes back exactly as it was."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.own import memory
from valuelab.state import Arrays
from valuelab.training import schema

PLAIN = (type(None), bool, int, float, str)
SCHEMA: schema.Schema = {
    "plain": schema.dict_of(lambda value: type(value) in PLAIN),
    "scalars": schema.list_of(schema.text),  # The names of NumPy's own numbers.
    "tables": schema.list_of(schema.text),  # The names of dictionaries.
}


class Unsaveable(Exception):
    """A user's agent keeps something that could not be put back exactly."""


def take(attributes: Mapping[str, Any], saved_already: Collection[Any]) -> tuple[Arrays, dict[str, Any]]:
    """Arrays, and the JSON that SCHEMA describes. An array may not share memory with another."""
    arrays: Arrays = {}
    plain, scalars, tables, seen = {}, [], [], list(saved_already)
    for name, value in attributes.items():
        if type(value) in PLAIN:
            plain[name] = value
        elif isinstance(value, np.number | np.bool_):
            arrays[name] = np.asarray(value)
            scalars.append(name)
        elif is_array(value) and not any(np.may_share_memory(value, other) for other in seen):
            arrays[name] = value
            seen.append(value)
        elif _is_table(value) and (keys_and_values := memory.remember({name: value})[0]):
            arrays |= keys_and_values
            tables.append(name)
        elif not changes_in_place(value):
            raise Unsaveable(name)
    return arrays, {"plain": plain, "scalars": scalars, "tables": tables}


def decode(arrays: Arrays, numbers: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes, from what `take` gave."""
    arrays, attributes = dict(arrays), dict(numbers["plain"])
    for name in numbers["tables"]:
        attributes[name] = {}
        memory.recall(attributes, {key: arrays.pop(key) for key in (name, f"{name}.keys")})
    return attributes | {name: one[()] if name in numbers["scalars"] else one for name, one in arrays.items()}


def put_back(learner: object, attributes: Mapping[str, Any]) -> None:
    for name, value in attributes.items():
        if isinstance(value, dict) and isinstance(table := vars(learner).get(name), dict):
            table.clear()  # It stays the kind of dictionary that it is, such as a defaultdict.
            table.update(value)
        else:
            vars(learner)[name] = value


def changes_in_place(value: Any) -> bool:
    """These are saved as the parts of a compiled learner are."""
    is_compiled = isinstance(value, tuple) and jit.is_compiled(type(value))
    return is_compiled or isinstance(value, np.random.Generator)


def is_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biuf"


def _is_table(value: Any) -> bool:
    """A dictionary of arrays or of floats, which come back as they were. Lists would not."""
    return isinstance(value, dict) and (
        all(map(is_array, value.values())) or all(isinstance(entry, float) for entry in value.values())
    )
