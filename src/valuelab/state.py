"""What training changes, taken out as arrays by dotted name, and put back.

A part is a NamedTuple of arrays, generators, constants and other parts. The marks below, on its fields, say
what need not be saved. Compiled code checks no index, so a built-in part that saves integers other than
`Counts` must have a method `is_sound(rows, actions)`, which says whether it is safe to run.
"""

import dataclasses
import functools
import hashlib
import itertools
import string
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from valuelab import attributes, jit
from valuelab.errors import ValuelabError

Arrays = attributes.Arrays
T = TypeVar("T")

Unsaved = Annotated[T, "unsaved"]  # The settings and the environment decide it, or each use writes it first.
Transient = Annotated[T, "unsaved", "transient"]  # Nor does it tell one run from another: an address, say.
PerEpisode = Annotated[T, "per episode"]  # It starts afresh if the episode in progress cannot be saved.
Filling = Annotated[T, "filling"]  # Only the first `part.size()` rows are in use.
Counts = Annotated[NDArray[np.integer[Any]], "counts"]  # Never used as indices, so any values are safe.


@dataclasses.dataclass(frozen=True)
class State:
    """The arrays alone are a snapshot of what was learned. With the notes, training can carry on exactly."""

    arrays: Arrays  # Views, which hold good until training goes on.
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)  # Generators, and attributes' types.
    inexact: list[str] = dataclasses.field(default_factory=list)  # What would not come back as it was.


@dataclasses.dataclass(frozen=True)
class Attributes:
    """A user's plain object as a part. Its attributes may come, go, and change their shapes and types."""

    owner: object
    ignored: Collection[str] = ()

    def named(self, parts: bool) -> dict[str, Any]:
        """Either those that are parts themselves, and so change in place, or the rest."""
        kept = ((name, value) for name, value in vars(self.owner).items() if name not in self.ignored)
        return {name: value for name, value in kept if _is_part(value) == parts}


_EXACT = *attributes.PLAIN, np.generic, tuple, Attributes


def flatten(part: Any, mid_episode: bool = True) -> State:
    """`part` may also be a dictionary of parts or arrays, by name."""
    members, state = _members(part, mid_episode), State({})
    for name, value, marks, owner in members:
        if _is_changing(value):
            is_index = value.dtype.kind in "iu" and "counts" not in marks
            if is_index and not jit.is_users(type(owner)) and not hasattr(owner, "is_sound"):
                raise ValuelabError(
                    f"{type(owner).__name__} keeps integers in {name}, and compiled code checks no index. "
                    "Give it a method is_sound(self, rows, actions) that says whether saved ones are in "
                    "range. If they only count, keep them as floats, or in a NamedTuple's field of Counts."
                )
            state.arrays[name] = value[: owner.size()] if "filling" in marks else value
        elif isinstance(value, np.random.Generator):
            state.notes[name] = value.bit_generator.state
        elif name and not (attributes.is_numeric(value) or isinstance(value, _EXACT)):
            state.inexact.append(name)
    for name, plain in _of_type(Attributes, members):
        named = prefixed(_prefix(name), plain.named(parts=False))
        arrays = attributes.to_arrays(named)
        state.notes.update(attributes.to_notes(named, arrays, state.arrays.values()))
        state.arrays.update(arrays)
        state.inexact.extend(key for key in named if key not in state.notes)
    return state


def restore(
    part: Any, saved: State, rows: int = 0, actions: int = 0, mid_episode: bool = True, views_of: Any = None
) -> None:
    """Undo `flatten`. A state that does not fit, or is not sound, raises an error and changes nothing.

    If `part` is only views of some arrays, `views_of` names the parts that own them, which must stay sound.
    """
    members, arrays, notes = _members(part, mid_episode), dict(saved.arrays), dict(saved.notes)
    places = {
        name: value[: len(arrays.get(name, ()))] if "filling" in marks else value
        for name, value, marks, _ in members
        if _is_changing(value)
    }
    generators = [
        (rng, notes.pop(name)) for name, rng in _of_type(np.random.Generator, members) if saved.notes
    ]
    for rng, state in generators:
        type(rng.bit_generator)(0).state = state  # A spare one raises what the real one would.

    assignments = []
    for name, plain in _of_type(Attributes, members):
        prefix, now = _prefix(name), vars(plain.owner)
        own = {key: arrays.pop(prefix + key) for key in within(prefix, arrays) if attributes.names_one(key)}
        assignments.append((now, attributes.from_arrays(own, within(prefix, notes), now)))
        arrays = prefixed(prefix, within(prefix, places)) | arrays  # Its parts may not all have been saved.

    owners = _members(views_of, mid_episode) if views_of else []
    _fill_if_sound(members + owners, places, arrays, rows, actions)
    for rng, state in generators:
        rng.bit_generator.state = state
    for now, values in assignments:
        attributes.assign(now, values, may_be_views=not saved.notes)


def constants(part: Any) -> Arrays:
    """All the numbers that `flatten` leaves out."""
    numbers = _of_type(np.ndarray | np.generic | int | float, _walk(_Member("", part), skipped={"transient"}))
    changing = flatten(part).arrays
    return {name: np.asarray(value) for name, value in numbers if name not in changing}


def in_range(values: Any, limit: Any = 2**60, least: int = 0) -> bool:
    """For `is_sound`. By default, the values are counts that compiled code can add up."""
    return bool(np.all(np.greater_equal(values, least) & np.less(values, limit)))


# Arrays by name.


def copied(arrays: Arrays) -> Arrays:
    return {name: array.copy(order="C") for name, array in arrays.items()}


def prefixed(prefix: str, named: dict[str, T]) -> dict[str, T]:
    return {prefix + name: value for name, value in named.items()}


def within(prefix: str, named: dict[str, T]) -> dict[str, T]:
    """Undo `prefixed`, leaving out all else."""
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def digest(arrays: Arrays, text: str) -> str:
    checksum = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(np.ravel(array).data)
    return checksum.hexdigest()


def check_fit(arrays: Arrays, saved: Arrays) -> None:
    """The saved arrays must have these names, shapes and kinds of number, and there must be no others."""
    for name in sorted(arrays.keys() | saved.keys()):
        wanted, found = _describe(arrays.get(name)), _describe(saved.get(name))
        if wanted != found:
            raise ValuelabError(
                f"For {name!r} the saved values have {found}, where these settings need {wanted}. "
                "Use the settings, the network and the environment that the run was trained with."
            )


def _describe(array: NDArray[Any] | None) -> str:
    if array is None:
        return "no array"
    return f"{array.dtype.name.rstrip(string.digits)}s of shape {array.shape}"


# The walk.


class _Member(NamedTuple):
    name: str
    value: Any
    marks: tuple[str, ...] = ()
    owner: Any = None  # The part that has it.


def _members(part: Any, mid_episode: bool) -> list[_Member]:
    return list(_walk(_Member("", part), {"unsaved"} if mid_episode else {"unsaved", "per episode"}))


def _walk(member: _Member, skipped: set[str]) -> Iterator[_Member]:
    """The member, and all within it that changes in place or not at all."""
    yield member
    path, part, marks, owner = member
    inner: Iterable[tuple[Any, ...]] = ()
    if hasattr(part, "_fields"):
        inner = zip(part._fields, part, _marks(part.__class__), itertools.repeat(part))
    elif isinstance(part, tuple):
        inner = ((place, value, marks, owner) for place, value in enumerate(part))
    elif isinstance(part, Attributes):
        inner = part.named(parts=True).items()
    elif not path:
        inner = (part if isinstance(part, dict) else vars(part)).items()
    for name, *rest in inner:
        if skipped.isdisjoint((within_it := _Member(f"{_prefix(path)}{name}", *rest)).marks):
            yield from _walk(within_it, skipped)


def _fill_if_sound(members: list[_Member], places: Arrays, saved: Arrays, rows: int, actions: int) -> None:
    """Each part judges itself as it would then stand, so fill first, and undo that if need be."""
    check_fit(places, saved)
    before = copied(places)
    try:
        _overwrite(places, saved)
        for name, value, marks, owner in members:
            is_whole = "filling" not in marks or len(places.get(name, value)) >= owner.size()
            if not is_whole or (hasattr(value, "is_sound") and not value.is_sound(rows, actions)):
                raise ValuelabError(f"The saved {name} is damaged. Copy the run again, or train anew.")
    except Exception:
        _overwrite(places, before)
        raise


def _overwrite(arrays: Arrays, saved: Arrays) -> None:
    for name, array in arrays.items():
        array[...] = saved[name]


def _of_type(kind: Any, members: Iterable[_Member]) -> list[tuple[str, Any]]:
    return [(member.name, member.value) for member in members if isinstance(member.value, kind)]


@functools.cache
def _marks(cls: Any) -> list[tuple[str, ...]]:
    """Those of each field."""
    hints = {
        name: hint for base in cls.__mro__ for name, hint in getattr(base, "__annotations__", {}).items()
    }
    return [getattr(hints.get(name), "__metadata__", ()) for name in cls._fields]


def _prefix(name: str) -> str:
    return name and f"{name}."


def _is_changing(value: Any) -> bool:
    return attributes.is_numeric(value) and value.flags.writeable


def _is_part(value: Any) -> bool:
    return isinstance(value, np.random.Generator) or (
        isinstance(value, tuple) and jit.is_compiled(type(value))
    )
