"""Checking JSON from a folder against the type that describes it."""

from typing import Annotated, Any, TypeVar

import msgspec

T = TypeVar("T")

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**60)]  # Small enough that compiled code can add a few up.
Size = Annotated[int, msgspec.Meta(gt=0, le=2**63 - 1)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


def convert(saved: Any, kind: type[T]) -> T:
    """Raises a ValueError that names the first field which is missing or wrong."""
    try:
        return msgspec.convert(saved, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $")
        raise ValueError(f"{place.lstrip('.')}: {problem}" if place else problem) from None
