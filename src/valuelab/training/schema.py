"""Checking JSON from a folder against a description of what was written."""

from collections.abc import Callable, Mapping
from typing import Any

Test = Callable[[Any], bool]
Schema = Test | Mapping[str, "Schema"]


def check(saved: Any, schema: Schema, path: str = "") -> None:
    """Raise a ValueError that names the first field which is missing or fails its test."""
    if not isinstance(schema, Mapping):
        if not schema(saved):
            raise ValueError(f"{path} cannot be {saved!r:.60}")
        return
    for key, inner in schema.items():
        field = f"{path}.{key}" if path else key
        if not isinstance(saved, dict) or key not in saved:
            raise ValueError(f"{field} is missing")
        check(saved[key], inner, field)


def count(value: Any) -> bool:
    """Small enough that compiled code can add a few of them up."""
    return type(value) is int and 0 <= value < 2**60


def number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) < 2**63)


def amount(value: Any) -> bool:
    return number(value) and value >= 0


def flag(value: Any) -> bool:
    return type(value) is bool


def text(value: Any) -> bool:
    return type(value) is str


def optional(test: Test) -> Test:
    return lambda value: value is None or test(value)


def list_of(test: Test, length: int | None = None) -> Test:
    return lambda value: type(value) is list and length in (None, len(value)) and all(map(test, value))


def dict_of(test: Test) -> Test:
    return lambda value: type(value) is dict and all(map(test, value.values()))
