"""A plain object's attributes as arrays, and back: how `state` treats a user's learner in plain Python."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
PLAIN = (type(None), bool, int, float, str)
_KEYS = ".keys"


def to_arrays(attributes: Mapping[str, Any]) -> Arrays:
    """Those that are arrays or numbers, or lists or dictionaries of them."""
    arrays: Arrays = {}
    for name, value in attributes.items():
        is_dict = isinstance(value, dict)
        pieces = {name: list(value.values()), name + _KEYS: list(value)} if is_dict else {name: value}
        converted = {key: array for key, piece in pieces.items() if (array := _as_array(piece)) is not None}
        if len(converted) == len(pieces):
            arrays |= converted
    return arrays


def to_notes(attributes: Mapping[str, Any], arrays: Arrays, others: Iterable[NDArray[Any]]) -> dict[str, Any]:
    """The type of each attribute that can come back exactly. An array may not share memory with another."""
    notes, seen = dict[str, Any](), list(others)
    for name, value in attributes.items():
        if type(value) in PLAIN:
            notes[name] = {"value": value}
        elif is_numeric(value) and not any(np.may_share_memory(value, other) for other in seen):
            notes[name] = "array"
            seen.append(value)
        elif name in arrays and (isinstance(value, np.generic) or _is_table(value)):
            notes[name] = "table" if isinstance(value, dict) else "scalar"
    return notes


def from_arrays(arrays: Arrays, notes: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """Without a note, an array comes back as the kind of thing that the attribute is now."""
    values = {name: note["value"] for name, note in notes.items() if isinstance(note, dict)}
    for name, array in arrays.items():
        if name in values or name.endswith(_KEYS):
            continue
        if (keys := arrays.get(name + _KEYS)) is not None:
            hashable = map(tuple, keys.tolist()) if keys.ndim > 1 else keys.tolist()
            values[name] = dict(zip(hashable, array.copy(), strict=True))
        elif name in notes or is_numeric(now.get(name)):
            values[name] = array[()] if notes.get(name) == "scalar" else array.copy()
        elif isinstance(now.get(name), tuple):
            values[name] = tuple(array.tolist())
        else:
            is_plain = array.ndim == 0 or isinstance(now.get(name), list)
            values[name] = array.tolist() if is_plain else array.copy()
    return values


def assign(attributes: dict[str, Any], values: Mapping[str, Any], may_be_views: bool) -> None:
    """Arrays that may be views of one another are written in place, where they fit."""
    for name, value in values.items():
        now = attributes.get(name)
        if isinstance(now, dict) and isinstance(value, dict):
            now.clear()  # It stays the kind of dictionary that it is, such as a defaultdict.
            now.update(value)
        elif may_be_views and isinstance(now, np.ndarray) and _are_alike(now, value):
            if now.flags.writeable:
                now[...] = value
        else:
            attributes[name] = value


def names_one(name: str) -> bool:
    """Whether an array's name is that of an attribute, rather than of a field within one."""
    return "." not in name.removesuffix(_KEYS)


def is_numeric(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biuf"


def _are_alike(array: NDArray[Any], value: Any) -> bool:
    return is_numeric(value) and (array.shape, array.dtype) == (value.shape, value.dtype)


def _as_array(value: Any) -> NDArray[Any] | None:
    if not isinstance(value, np.ndarray | np.generic | int | float | list) and type(value) is not tuple:
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # Ragged, or made of things that refuse.
        return None
    return array if is_numeric(array) else None


def _is_table(value: Any) -> bool:
    """A dictionary of arrays or of floats, which come back as they were. Lists would not."""
    return isinstance(value, dict) and (
        all(map(is_numeric, value.values())) or all(isinstance(entry, float) for entry in value.values())
    )
