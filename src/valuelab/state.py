"""Reaching the arrays inside nested state, to copy them out and back in."""

import string
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from valuelab.errors import ValuelabError

Arrays = dict[str, NDArray[Any]]
T = TypeVar("T")

Unsaved = Annotated[T, "unsaved"]  # The settings and the environment decide it, or each use writes it first.
PerEpisode = Annotated[T, "per episode"]  # It starts afresh if the episode in progress cannot be saved.
Filling = Annotated[T, "filling"]  # Only the first `part.size()` rows are in use.
Counts = Annotated[NDArray[np.integer[Any]], "counts"]  # Never used as indices, so any values are safe.


def in_range(values: Any, limit: Any = 2**60, least: int = 0) -> bool:
    """For `is_sound`. By default, the values are counts that compiled code can add up."""
    return bool(np.all(np.greater_equal(values, least) & np.less(values, limit)))


def _leaves(state: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each attribute of an object under its name; those of a NamedTuple within it under dotted names."""
    for name, part in (state._asdict() if isinstance(state, tuple) else vars(state)).items():  # type: ignore[attr-defined]
        if hasattr(part, "_asdict"):
            yield from _leaves(part, f"{path}{name}.")
        else:
            yield path + name, part


def arrays_in(state: Any) -> Arrays:
    """The arrays that can change."""
    return {
        name: leaf for name, leaf in _leaves(state) if isinstance(leaf, np.ndarray) and leaf.flags.writeable
    }


def copied(arrays: Arrays) -> Arrays:
    return {name: array.copy(order="C") for name, array in arrays.items()}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """Undo `prefixed`, leaving out all other arrays."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def check_fit(arrays: Arrays, saved: Arrays) -> None:
    """The saved arrays must have these names, shapes and kinds of number, and there must be no others."""
    for name in sorted(arrays.keys() | saved.keys()):
        wanted, found = _describe(arrays.get(name)), _describe(saved.get(name))
        if wanted != found:
            raise ValuelabError(
                f"For {name!r} the saved values have {found}, where these settings need {wanted}. "
                "Use the settings, the network and the environment that the run was trained with."
            )


def fill(arrays: Arrays, saved: Arrays) -> None:
    """Overwrite each array with the saved one of the same name."""
    check_fit(arrays, saved)
    for name, array in arrays.items():
        array[...] = saved[name]


def _describe(array: NDArray[Any] | None) -> str:
    if array is None:
        return "no array"
    return f"{array.dtype.name.rstrip(string.digits)}s of shape {array.shape}"
