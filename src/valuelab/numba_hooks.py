"""Speed-ups for valuelab.jit that lean on private parts of Numba. It also works without them."""

import contextlib
import os
import pickle
import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import caching, codegen, compiler, compiler_machinery, typed_passes
from numba.core.runtime import rtsys
from numba.extending import register_jitable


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


class _CalleeCompiler(compiler.CompilerBase):  # type: ignore[misc]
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


KERNEL_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True}
HOT_OPTIONS = {**KERNEL_OPTIONS, "_nrt": False}
CALLEE_OPTIONS = {**KERNEL_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler}


def try_out() -> None:
    """Raises unless a hot kernel compiles with these options, and gets a view from its callee."""
    row = register_jitable(forceinline=True, **CALLEE_OPTIONS)(lambda table: table[1])
    if numba.njit(lambda table: row(table)[1], **HOT_OPTIONS)(np.eye(2)) != 1:
        raise RuntimeError("A kernel gave the wrong answer.")


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba numbers its files, so two writers at once could file one signature's code as another's.
        self._cache_file._data_name = lambda _number: f"{os.urandom(8).hex()}.nbc"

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
        with contextlib.suppress(OSError):  # A full home folder should not stop the work.
            super().save_overload(signature, result)


def enable_caching(dispatcher: Any) -> None:
    dispatcher._cache = _Cache(dispatcher.py_func)
