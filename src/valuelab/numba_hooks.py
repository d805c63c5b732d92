"""What valuelab.jit changes in Numba. These are private parts of it, which is why its version is pinned."""

import contextlib
import functools
import inspect
import pickle
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import ir
from numba.core import caching, codegen, compiler, compiler_machinery, typed_passes
from numba.core.runtime import rtsys
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

COMPILED_CLASSES: set[type] = set()  # Named tuples whose methods compiled code may call.


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _InferWithViews(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    """Without reference counting, Numba lets no function return a view such as `q[state]`.

    Ours are safe: a hot kernel's arrays all belong to its Python caller.
    """

    _name = "valuelab_infer_with_views"

    def run_pass(self, state: Any) -> Any:
        context, state.targetctx = state.targetctx, state.targetctx.subtarget(enable_nrt=True)
        changed = super().run_pass(state)
        state.targetctx = context
        return changed


class _LinkOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a kernel, which is then optimised and assembled as a whole.

    Numba would do both again at every level of the call tree, which doubles the time to compile.
    """

    codegen = types.SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class CalleeCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """The pipeline for functions that only compiled code calls."""

    def define_pipelines(self) -> list[Any]:
        if self.state.func_id.modname.startswith("valuelab."):
            self.state.library = _LinkOnly(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        usual = typed_passes.NopythonTypeInference
        pipeline.passes = [
            (_InferWithViews if step is usual else step, name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


@templates.infer_getattr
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


class Cache(caching.FunctionCache):  # type: ignore[misc]
    """A kernel's compiled code, kept in a folder of our choosing."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        # Numba reads the folder here and now; other libraries' kernels keep their own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        super().__init__(function)
        numba.config.CACHE_DIR = theirs
        self._lock = FileLock(folder / "lock")

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set up its whole compiler, which takes a third of a short command's time."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):  # Cut short by a crash: compile it again.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Two unlocked writers can file one signature's code under another's name."""
        with contextlib.suppress(OSError), self._lock:  # A full home folder should not stop the work.
            super().save_overload(signature, result)
