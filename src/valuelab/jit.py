"""The compile decorators and the cache policy.

`kernel` and `hot_kernel` mark the ways in from Python. `inline` functions and the methods of
`compiled` classes are ordinary Python that a kernel may also call.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event
from numba.extending import overload, register_jitable

from valuelab.errors import ValuelabError, say
from valuelab.numba_extensions import COMPILED_CLASSES, expect_false

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

IS_TRIED = (0, 61) <= numba.version_info.short <= (0, 68)  # With Numba's private parts, as in pyproject.toml.
try:
    from valuelab import numba_hooks
    from valuelab.numba_hooks import CALLEE_OPTIONS, HOT_OPTIONS, KERNEL_OPTIONS

    if not IS_TRIED:
        numba_hooks.try_out()
except Exception:  # Another release may have changed those parts in any way.
    IS_TRIED, CALLEE_OPTIONS, HOT_OPTIONS, KERNEL_OPTIONS = False, {}, {}, {}
    say(f"valuelab trains several times slower with Numba {numba.__version__}. For full speed, install 0.68.")

# Division by zero gives infinity, as in NumPy: Python's check would keep loops from being vectorised.
_OPTIONS = {"error_model": "numpy", **KERNEL_OPTIONS}
_CALLEE_OPTIONS = {**_OPTIONS, **CALLEE_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return _cached(numba.njit(function, nogil=True, **_OPTIONS))


def hot_kernel(function: Function) -> Function:
    """A kernel in which nothing allocates, so that it and all it calls can skip reference counting."""
    return _cached(numba.njit(function, nogil=True, **_OPTIONS | HOT_OPTIONS))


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


def compiled_apart(function: Callable[..., Any], signature: Any) -> Any:
    """Numba's result for a function that calls a user's code, and is itself called only by its address."""
    (result,) = numba.njit(signature, **_OPTIONS)(function).overloads.values()
    return result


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
        raise ValuelabError(
            "@compiled goes on an agent's or an environment's class. For a function, use @numba.njit."
        )
    for name, method in vars(cls).items():
        is_own = inspect.isfunction(method) and name[:2] != "__" and method.__module__ != "collections"
        if is_own and not hasattr(method, "is_compiled_once"):
            (_checked if is_users(cls) else inline)(method)
    COMPILED_CLASSES.add(cls)
    return cls


def is_users(cls: type) -> bool:
    return not cls.__module__.startswith("valuelab.")


def is_compiled(cls: type) -> bool:
    return cls in COMPILED_CLASSES


@inline
def index(number: int) -> int:
    """A number that lies in [0, 2³¹). Told so, the compiler drops the code for negative indices."""
    return number & 0x7FFF_FFFF


def rarely(condition: bool) -> bool:
    """The condition, with a hint that the compiler should save its registers for the other branch."""
    return condition


overload(rarely, inline="always")(lambda condition: lambda condition: expect_false(condition))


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
        if IS_TRIED:
            numba_hooks.enable_caching(dispatcher)
        else:
            dispatcher.enable_caching()
        numba.config.CACHE_DIR = theirs
    return dispatcher


@functools.cache
def cache_folder() -> Path | None:
    """A folder named after all compiled source, since Numba notices edits only in a kernel's own file.

    None where it cannot be written: everything is then compiled afresh.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {list(HOT_OPTIONS)}".encode())
    for source in compiled_sources().values():
        digest.update(source)
    try:
        root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("valuelab")).absolute()
        folder = root / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # The second: a user with no home folder.
        return None
    return folder


def compiled_sources() -> dict[str, bytes]:
    """By module, all source that compiled code can depend on.

    That is each file which defines compiled code, and all that those import, directly or not, since constants
    are compiled in. It is also each file with a NamedTuple, which a kernel may be handed without an import.
    """
    sources = dict(_sources_in(os.fspath(Path(__file__).parent), ""))
    reached = [name for name, source in sources.items() if _defines_compiled_code(source)]
    for name in reached:
        reached += (_imports(sources[name]) & sources.keys()).difference(reached)
    with_tuples = (name for name, source in sources.items() if b"NamedTuple" in source)
    return {name: sources[name] for name in sorted({*reached, *with_tuples})}


def _sources_in(folder: str, package: str) -> Iterator[tuple[str, bytes]]:
    """Each module's name and text. Every start reads them all, and pathlib would take twice as long."""
    for entry in list(os.scandir(folder)):
        name = f"{package}.{entry.name}".lstrip(".")
        if entry.name.endswith(".py"):
            with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                yield name.removesuffix(".py").removesuffix(".__init__"), file.read()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources_in(entry.path, name)


def _defines_compiled_code(source: bytes) -> bool:
    marks = b"from valuelab.jit ", b"from valuelab.linking ", b"@jit.", b"from numba"
    return b"def " in source and any(mark in source for mark in marks)


def _imports(source: bytes) -> set[str]:
    """The modules of this package that a file imports at its top level, and some names that are none."""
    found = set()
    for module, names in re.findall(r"\nfrom valuelab\.?([\w.]*) import (\([^)]*|.*)", source.decode()):
        found |= {module, *(f"{module}.{name}".lstrip(".") for name in re.findall(r"\w+", names))}
    return found
