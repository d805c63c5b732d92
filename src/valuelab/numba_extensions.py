"""What valuelab.jit adds to Numba, through its extension API: methods on named tuples, and a branch hint."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.typing import templates
from numba.extending import infer_getattr, intrinsic, lower_builtin

COMPILED_CLASSES: set[type] = set()  # Named tuples whose methods compiled code may call.


@infer_getattr
class _Methods(templates.AttributeTemplate):  # type: ignore[misc]
    """Types `owner.name(…)` as a call of the function that the owner's own class defines."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = vars(owner.instance_class).get(name)
        if not (owner.instance_class in COMPILED_CLASSES and inspect.isfunction(method)):
            return None

        class Call(templates.AbstractTemplate):  # type: ignore[misc]
            key = _bind(method)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                function = self.context.resolve_value_type(method)
                return function.get_call_type(self.context, (owner, *arguments), keywords).as_method()

        return numba.types.BoundFunction(Call, owner)


@functools.cache
def _bind(method: Callable[..., Any]) -> Any:
    key = ("bound", method)

    @lower_builtin(key, numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        resolved = function.get_call_type(context.typing_context, signature.args, {})
        implementation = context.get_function(function, resolved)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, arguments)

    return key


@intrinsic
def expect_false(_typing: Any, _condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flag = arguments[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [arguments[0], flag(0)])

    return numba.boolean(numba.boolean), generate
