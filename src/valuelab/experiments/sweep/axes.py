"""What a sweep varies: a list of values, or a range of numbers."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from valuelab.errors import ValuelabError
from valuelab.settings import Declared, Settings, setting
from valuelab.training.run import LARGEST

MAX_LEVELS = 10_000


class Span(Settings):
    _kind = "part of a range"

    low: float = setting(0.0, "The least value.", low=-LARGEST)
    high: float = setting(0.0, "The greatest value.", high=LARGEST)
    log: bool = setting(False, "Whether values are spaced by ratio rather than by difference.")
    count: int = setting(5, "How many values a grid takes from it.", low=2, high=MAX_LEVELS)


class Axis(NamedTuple):
    name: str
    levels: tuple[Any, ...]  # For a range that is searched, its two ends.
    span: Span | None = None  # Only where it is searched.

    @property
    def extremes(self) -> tuple[Any, ...]:
        """The values most likely to be refused: of numbers the two ends, and otherwise all."""
        return (min(self.levels), max(self.levels)) if is_numeric(self.levels) else self.levels


def axis_of(declared: Declared, given: Any, is_searched: bool) -> Axis:
    name = declared.name
    if isinstance(given, dict):
        return _ranged(declared, given, is_searched)
    if not isinstance(given, list) or not given:
        raise ValuelabError(
            f"{name} needs a list of values, or a range such as {{ low = 0.1, high = 1 }}. "
            "One that does not vary goes under [fixed]."
        )
    if len(given) > MAX_LEVELS:
        raise ValuelabError(f"{name} has {len(given):,} values, and the limit is {MAX_LEVELS:,}.")
    levels = tuple(
        tuple(level) if isinstance(level, list) else level for level in map(declared.checked, given)
    )
    if not all(map(is_level, levels)):
        raise ValuelabError(
            f"Each value of {name} must be a number, true or false, a text, or a list of those."
        )
    if len(set(map(repr, levels))) < len(levels):
        raise ValuelabError(f"{name} has a value twice in {given!r:.80}. Write decimals with a point: 0.5.")
    return Axis(name, levels)


def is_level(value: object) -> bool:
    """Whether the table of results can hold this value of a setting."""
    parts = value if isinstance(value, tuple) else [value]
    return len(str(value)) <= 1000 and all(isinstance(part, str | bool) or is_number(part) for part in parts)


def is_number(value: Any) -> bool:
    """Whether it is one that can be summed and drawn without overflowing."""
    return type(value) in (int, float) and abs(value) <= LARGEST


def is_numeric(values: Iterable[object]) -> bool:
    return all(type(value) in (int, float) for value in values)


def shortened(value: float, low: float, high: float, parts: int = 100) -> float:
    """Three digits, or as many more as tell so many parts of its range apart, are easy to type."""
    spellings = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    slack = min(high - low, abs(value)) / parts / 10
    return next((one for one in spellings if low <= one <= high and abs(one - value) <= slack), value)


def _ranged(declared: Declared, given: dict[str, Any], is_searched: bool) -> Axis:
    name, span = declared.name, Span(**given)
    if declared.annotation not in (int, float):
        raise ValuelabError(f"{name} is not a number, so it has no range. List its values.")
    if not ({"low", "high"} <= given.keys() and span.low < span.high):
        raise ValuelabError(f"The range of {name} needs a low and a greater high.")
    if span.log and span.low <= 0:
        raise ValuelabError(f"With log = true, the range of {name} must begin above 0.")
    low, high = declared.checked(given["low"]), declared.checked(given["high"])
    if is_searched and "count" not in given:
        return Axis(name, (low, high), span)
    spaced = (np.geomspace if span.log else np.linspace)(low, high, span.count)[1:-1].tolist()
    inner = [
        round(value) if declared.annotation is int else shortened(value, low, high, span.count)
        for value in spaced
    ]
    return Axis(name, tuple(dict.fromkeys([low, *(value for value in inner if low < value < high), high])))
