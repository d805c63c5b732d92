"""A plain Python learner's attributes as arrays, which are all that a run keeps, and back again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from valuelab.state import Arrays

_KEYS = ".keys"


def remember(attributes: dict[str, Any]) -> tuple[Arrays, list[str]]:
    """Arrays, numbers, and lists and dictionaries of them; and the names of the attributes left out."""
    arrays: Arrays = {}
    left_out = []
    for name, value in attributes.items():
        is_dict = isinstance(value, dict)
        parts = {name: list(value.values()), name + _KEYS: list(value)} if is_dict else {name: value}
        converted = {key: array for key, part in parts.items() if (array := _numeric(part)) is not None}
        if len(converted) == len(parts):
            arrays |= converted
        elif not isinstance(value, str | np.random.Generator | None):
            left_out.append(name)
    return arrays, left_out


def recall(attributes: dict[str, Any], arrays: Arrays) -> None:
    """Put each array back, as the kind of thing that the attribute is now."""
    for name, array in arrays.items():
        now = attributes.get(name)
        if isinstance(now, dict) and name + _KEYS in arrays:
            keys = arrays[name + _KEYS]
            now.clear()
            now.update(
                zip(map(tuple, keys.tolist()) if keys.ndim > 1 else keys.tolist(), array.copy(), strict=True)
            )
        elif isinstance(now, np.ndarray) and now.shape == array.shape and now.dtype == array.dtype:
            if now.flags.writeable:
                now[...] = array
        elif not name.endswith(_KEYS):
            is_plain = array.ndim == 0 or isinstance(now, list | tuple)
            attributes[name] = array.tolist() if is_plain else array.copy()
            if isinstance(now, tuple):
                attributes[name] = tuple(attributes[name])


def _numeric(value: Any) -> NDArray[Any] | None:
    if not isinstance(value, np.ndarray | np.generic | int | float | list) and type(value) is not tuple:
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # Ragged, or made of things that refuse.
        return None
    return array if array.dtype.kind in "biuf" else None
