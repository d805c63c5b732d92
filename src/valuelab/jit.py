"""The compile decorators and the cache policy.

`kernel` and `hot_kernel` mark the ways in from Python. `inline` functions and the methods of
`compiled` classes are ordinary Python that a kernel may also call.
"""

import contextlib
import functools
import hashlib
import inspect
import tempfile
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from filelock import FileLock
from llvmlite import ir
from numba.core import codegen, compiler, compiler_machinery, event, typed_passes
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, overload, register_jitable

from valuelab.errors import ValuelabError

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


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


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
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


# Division by zero gives infinity, as in NumPy: Python's check would keep loops from being vectorised.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE_OPTIONS = {**_OPTIONS, "pipeline_class": _Compiler, "no_cpython_wrapper": True}
_COMPILED_CLASSES: set[type] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return _cached(numba.njit(function, nogil=True, **_OPTIONS))


def hot_kernel(function: Function) -> Function:
    """A kernel in which nothing allocates, so that it and all it calls can skip reference counting."""
    return _cached(numba.njit(function, nogil=True, _nrt=False, **_OPTIONS))


def bind(kernel: Any, *arguments: Any, owner: type) -> Callable[..., Any]:
    """The form of a hot kernel that runs an `owner`'s methods, ready for arguments typed like these.

    Numba would work out the types of the nested tuples at each call, which can cost more than the call.
    """
    plain = getattr(kernel, "py_func", kernel)
    if numba.config.DISABLE_JIT or not is_compiled(owner):
        return plain
    if is_users(owner):
        kernel = _for_users(plain)
    return kernel.compile(tuple(map(numba.typeof, arguments)))


@functools.cache
def _for_users(function: Callable[..., Any]) -> Any:
    """A user's code may allocate or index out of bounds, and the cache's key knows nothing of it."""
    return numba.njit(function, nogil=True, boundscheck=True, **_OPTIONS)


def inline(function: Function) -> Function:
    """Let compiled code call this function, at no cost for the call."""
    return register_jitable(forceinline=True, **_CALLEE_OPTIONS)(function)


@functools.cache
def _checked(function: Callable[..., Any]) -> None:
    """Like `inline`, for a user's method. Bounds checks do not pass from a caller to what it calls."""
    register_jitable(forceinline=True, boundscheck=True, **_CALLEE_OPTIONS)(function)


def outline(function: Function) -> Function:
    """Like `inline`, for a long function that is better compiled once than copied into each caller."""
    return register_jitable(forceinline=False, **_CALLEE_OPTIONS)(function)


def reordered(function: Function) -> Function:
    """Like `outline`, for a sum that may be added up in any order, so that it can be vectorised."""
    options = {"forceinline": False, "fastmath": {"reassoc"}, **_CALLEE_OPTIONS}
    return register_jitable(**options)(function)


def compiles_to(fast: Callable[..., Any], inlined: bool) -> Callable[[Function], Function]:
    """In compiled code, call `fast`, which may use intrinsics, in place of the decorated function."""

    def register(plain: Function) -> Function:
        choose = functools.wraps(fast)(lambda *_types: fast)
        overload(plain, strict=False, jit_options={"forceinline": inlined, **_CALLEE_OPTIONS})(choose)
        return plain

    return register


def compiled(cls: Class) -> Class:
    """Let compiled code call a NamedTuple's methods.

    Dispatch is by type, at compile time, so calls inline and the cache still hits.
    """
    if not isinstance(cls, type):
        raise ValuelabError("@compiled goes on an agent's class. For a function, use @numba.njit.")
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and name[:2] != "__" and method.__module__ != "collections":
            (_checked if is_users(cls) else inline)(method)
    _COMPILED_CLASSES.add(cls)
    return cls


def is_users(cls: type) -> bool:
    return not cls.__module__.startswith("valuelab.")


def is_compiled(cls: type) -> bool:
    return cls in _COMPILED_CLASSES


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):  # type: ignore[misc]
    """Types `owner.name(…)` as a call of the function that the owner's own class defines."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = vars(owner.instance_class).get(name)
        if not (is_compiled(owner.instance_class) and inspect.isfunction(method)):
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


@inline
def index(number: int) -> int:
    """A number that lies in [0, 2³¹). Told so, the compiler drops the code for negative indices."""
    return number & 0x7FFF_FFFF


@intrinsic
def _expect_false(_typing: Any, _condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flag = arguments[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [flag], ir.FunctionType(flag, [flag, flag]))
        return builder.call(expect, [arguments[0], flag(0)])

    return numba.boolean(numba.boolean), generate


def rarely(condition: bool) -> bool:
    """The condition, with a hint that the compiler should save its registers for the other branch."""
    return condition


overload(rarely, inline="always")(lambda condition: lambda condition: _expect_false(condition))


@contextlib.contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` the first time that something has to be compiled rather than loaded."""
    once = functools.cache(announce)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: Any) -> None:
            once()

        def on_end(self, _event: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _cached(dispatcher: Any) -> Any:
    folder = None if numba.config.DISABLE_JIT else cache_folder()
    if folder:
        # Numba reads the folder here and now; other libraries' kernels keep their own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        dispatcher.enable_caching()
        numba.config.CACHE_DIR = theirs
        # Two unlocked writers can file one signature's code under another's name.
        dispatcher._cache.save_overload = FileLock(folder / "lock")(dispatcher._cache.save_overload)
    return dispatcher


@functools.cache
def cache_folder() -> Path | None:
    """A folder named after all compiled source, since Numba notices edits only in a kernel's own file.

    None where it cannot be written: everything is then compiled afresh.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"valuelab.jit" in source or b"NamedTuple" in source:
            digest.update(source)
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("valuelab"))
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
