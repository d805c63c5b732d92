"""Frozen, validated settings. Each is declared once; flags, help and file keys derive from it."""

import dataclasses
import functools
import itertools
import math
import numbers
import types
import typing
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self

from valuelab.errors import ValuelabError, unknown


def setting(
    default: Any, help: str, *, low: float = -math.inf, high: float = math.inf, above: float = -math.inf
) -> Any:
    """Declare a setting. A number must lie in [low, high], and be more than `above`."""
    return dataclasses.field(
        default=default, metadata={"help": help, "low": low, "high": high, "above": above}
    )


@typing.dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """A subclass is a frozen dataclass that checks each value against its annotation and bounds."""

    __dataclass_fields__: typing.ClassVar[dict[str, dataclasses.Field[Any]]]
    _kind: typing.ClassVar[str] = "setting"

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True)

    def __new__(cls, /, *_positional: Any, **values: Any) -> Self:
        for name in values:
            if name not in cls.declared():
                raise ValuelabError(unknown(cls._kind, name, cls.declared()))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    @classmethod
    def declared(cls) -> "dict[str, Declared]":
        return _declared(typing.cast(type, cls))

    def replace(self, /, **changes: Any) -> Self:
        return type(self)(**self.as_dict() | changes)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}


class Declared(typing.NamedTuple):
    """What a class says of one of its settings."""

    name: str
    annotation: Any  # Without `| None`.
    optional: bool
    default: Any
    help: str = ""
    low: float = -math.inf
    high: float = math.inf
    above: float = -math.inf

    def checked(self, value: Any) -> Any:
        """The value as its declared type, or an error that says what would do."""
        if value is None and self.optional:
            return None
        if self.annotation in (int, float):
            return self._number(value, self.annotation)
        origin, arguments = typing.get_origin(self.annotation), typing.get_args(self.annotation)
        if origin is Literal and not (isinstance(value, Hashable) and value in arguments):
            raise ValuelabError(unknown(f"{self.name} choice", value, map(str, arguments)))
        if origin is tuple:
            items = value if isinstance(value, list | tuple) else [value]
            parts = [self._replace(annotation=kind, optional=False) for kind in arguments if kind is not ...]
            return tuple(part.checked(item) for part, item in zip(itertools.cycle(parts), items))
        if isinstance(self.annotation, type) and issubclass(self.annotation, tuple):
            return self.annotation(value)  # A kind of tuple that checks its own items.
        if self.annotation is bool and not isinstance(value, bool):
            raise ValuelabError(f"{self.name} must be true or false, not {value!r}.")
        return value

    def _number(self, value: Any, kind: type[int] | type[float]) -> float:
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        in_range = (
            is_number and abs(value) < math.inf and self.low <= value <= self.high and value > self.above
        )
        if in_range and (kind is float or value == int(value)):
            return kind(value)
        noun = "a whole number" if kind is int else "a number"
        raise ValuelabError(f"{self.name} must be {noun}{self._range()}, not {value!r}.")

    def _range(self) -> str:
        bounds = {"above": self.above, "at least": self.low, "at most": self.high}
        stated = {words: f"{bound:,.15g}" for words, bound in bounds.items() if math.isfinite(bound)}
        if list(stated) == ["at least", "at most"]:
            return " from {} to {}".format(*stated.values())
        phrase = " and ".join(f"{words} {bound}" for words, bound in stated.items())
        return f" that is {phrase}" if phrase else ""


@functools.cache
def _declared(cls: Any) -> dict[str, Declared]:
    annotations, result = typing.get_type_hints(cls), {}
    for field in dataclasses.fields(cls):
        annotation = annotations[field.name]
        is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
        optional = is_union and types.NoneType in typing.get_args(annotation)
        bare = typing.get_args(annotation)[0] if optional else annotation
        result[field.name] = Declared(field.name, bare, optional, field.default, **_metadata(cls, field.name))
    return result


def _metadata(cls: type, name: str) -> Mapping[str, Any]:
    """Help and bounds come from the nearest class that states them: a subclass may just set a default."""
    fields = (getattr(base, "__dataclass_fields__", {}).get(name) for base in cls.__mro__)
    return next((field.metadata for field in fields if field and field.metadata), {})
