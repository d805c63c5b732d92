"""A state, an observation or an action is a number, a tuple of numbers or an array. It is kept as floats."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from valuelab.arrays import Floats

LARGEST = 2.0**53  # Floats hold every whole number below this.


def as_floats(value: Any) -> Any:
    """Its numbers, in something that has a length and can be indexed."""
    return np.asarray(value, float).ravel()


def like(example: Any, floats: Floats) -> Any:
    """The first of these floats, with the example's form and types."""
    if isinstance(example, np.ndarray):
        return floats[: example.size].astype(example.dtype).reshape(example.shape)
    if isinstance(example, tuple):
        parts = (type(part)(number) for part, number in zip(example, floats, strict=False))
        return getattr(example, "_make", tuple)(parts)
    return type(example)(floats[0])


@overload(as_floats, jit_options={"forceinline": True})
def _compiled_as_floats(value):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Array):
        return lambda value: value.ravel()
    if isinstance(value, types.BaseTuple):
        return lambda value: _float_tuple(value)
    return (lambda value: value) if isinstance(value, types.List) else lambda value: (value * 1.0,)


@overload(like, jit_options={"forceinline": True})
def _compiled_like(example, floats):  # type: ignore[no-untyped-def]
    if isinstance(example, types.Array):
        return lambda example, floats: floats[: example.size].astype(example.dtype).reshape(example.shape)
    if isinstance(example, types.BaseTuple):
        return lambda example, floats: _tuple_like(example, floats)
    return lambda example, floats: _tuple_like((example,), floats)[0]


@intrinsic
def _float_tuple(_typing: Any, parts: Any) -> Any:
    floats = types.UniTuple(types.float64, len(parts))

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pairs = zip(cgutils.unpack_tuple(builder, arguments[0]), parts, strict=True)
        return context.make_tuple(
            builder, floats, [context.cast(builder, *one, floats.dtype) for one in pairs]
        )

    return (
        (floats(parts), generate)
        if all(isinstance(one, types.Number | types.Boolean) for one in parts)
        else None
    )


@intrinsic
def _tuple_like(_typing: Any, example: Any, floats: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(floats)(context, builder, arguments[1]).data
        loaded = [builder.load(cgutils.gep(builder, data, at)) for at in range(len(example))]
        parts = [
            context.cast(builder, one, floats.dtype, to) for one, to in zip(loaded, example, strict=True)
        ]
        return context.make_tuple(builder, example, parts)

    return example(example, floats), generate
