"""Calling Python from compiled code, for a user's environment or a PyTorch network.

Numba's own `objmode` costs about 2 µs a call and cannot be used in a hot kernel; this is a bare call.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from valuelab.arrays import Ints
from valuelab.jit import compiles_to


class _Keeper:
    """The base of a handle: the function lives for as long as the array that holds its address."""

    def __init__(self, function: Callable[[int], object]) -> None:
        self.function, self.address = function, np.array([id(function)], np.uintp)
        self.__array_interface__ = self.address.__array_interface__


def handle_for(function: Callable[[int], object]) -> Ints:
    """A function in a form that a compiled tuple can hold. Being read-only, it is never saved or restored."""
    handle = np.asarray(_Keeper(function))
    handle.flags.writeable = False
    return handle


def function_of(handle: Ints) -> Any:
    keeper: Any = handle.base
    return keeper.function


@intrinsic
def _call(_typing: Any, address: Any, argument: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        boxed = python.long_from_ssize_t(arguments[1])
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [boxed])
        python.decref(boxed)
        python.decref(result)
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)

    return types.void(types.uintp, types.intp), generate


@compiles_to(lambda handle, argument: _call(handle[0], argument), inlined=True)
def call_back(handle: Ints, argument: int) -> None:
    """Call the handle's function. Anything more passes through shared arrays; exceptions propagate."""
    function_of(handle)(int(argument))
