"""Compiling a function once for all of its callers.

Numba copies a callee into each kernel that calls it, so a network would be compiled again for every
environment and exploration strategy. A `compiled_once` function is a cached kernel of its own, which compiled
code calls through its address.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from valuelab.jit import IS_TRIED, Function, hot_kernel, outline


def compiled_once(function: Function) -> Function:
    """For a long function or method that allocates nothing, and returns a number or None.

    Its arguments' classes must be valuelab's own, since the cache's key covers no other source.
    """
    function.is_compiled_once = True  # type: ignore[attr-defined]
    if not IS_TRIED:  # The call below leans on private parts of Numba.
        return outline(function)

    @functools.wraps(function)
    def signature_for(*arguments: Any) -> Any:
        return _compile(function, tuple(map(types.unliteral, arguments))).signature

    type_callable(function)(lambda _context: signature_for)
    lower_builtin(function, types.VarArg(types.Any))(functools.partial(_generate_call, function))
    return function


@functools.cache
def _compile(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    kernel: Any = hot_kernel(function)
    kernel.targetoptions["no_cpython_wrapper"] = True  # Python calls the plain function.
    kernel.compile(argument_types)
    return kernel.overloads[argument_types]


def _address_of(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> int:
    result = _compile(function, argument_types)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _generate_call(function: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address differs in each process, so it cannot be cached: the first call asks Python for it."""
    from numba.core import imputils  # Private, so only a release that was tried comes here.

    convention, module = context.call_conv, builder.module
    address = cgutils.add_global_variable(module, cgutils.voidptr_t, module.get_unique_name("address"))
    address.linkage, address.initializer = "internal", cgutils.voidptr_t(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        ask = python.unserialize(
            python.serialize_object(functools.partial(_address_of, function, signature.args))
        )
        answer = python.call_function_objargs(ask, [])
        python.decref(ask)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            python.gil_release(gil)
            convention.return_exc(builder)
        builder.store(python.long_as_voidptr(answer), address)
        python.decref(answer)
        python.gil_release(gil)

    kinds = signature.return_type, signature.args
    callee = builder.bitcast(builder.load(address), convention.get_function_type(*kinds).as_pointer())
    status, result = convention.call_function(builder, callee, *kinds, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return imputils.fix_returning_optional(context, builder, signature, status, result)
