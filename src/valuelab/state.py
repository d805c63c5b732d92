"""Reaching the arrays inside nested state, to copy them out and back in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from valuelab.errors import ValuelabError

Arrays = dict[str, NDArray[Any]]


def leaves(state: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each attribute of an object under its name; those of a NamedTuple within it under dotted names."""
    for name, part in (state._asdict() if isinstance(state, tuple) else vars(state)).items():  # type: ignore[attr-defined]
        if hasattr(part, "_asdict"):
            yield from leaves(part, f"{path}{name}.")
        else:
            yield path + name, part


def arrays_in(state: Any) -> Arrays:
    """The arrays that can change."""
    return {
        name: leaf for name, leaf in leaves(state) if isinstance(leaf, np.ndarray) and leaf.flags.writeable
    }


def copied(arrays: Arrays) -> Arrays:
    return {name: array.copy(order="C") for name, array in arrays.items()}


def fill(arrays: Arrays, saved: Arrays) -> None:
    """Overwrite each array with the saved one of the same name, which must have its shape."""
    for name, array in arrays.items():
        if name not in saved or saved[name].shape != array.shape:
            raise ValuelabError(
                f"The saved values have no {name!r} of shape {array.shape}, which these settings need. "
                "Use the settings and the environment that the run was trained with."
            )
        array[...] = saved[name]
