"""The numbers that an environment's steps depend on, found by following names from `reset` and `step`.

They go into its fingerprint, to reveal an edited reward that exploring would never meet.
"""

import contextlib
import dis
import hashlib
import io
import json
import marshal
import pickle
import re
import sys
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from valuelab.envs.python.hosting.inspection import attributes, is_library, module_of
from valuelab.envs.python.hosting.snapshot import encoded, named_layers

_INSTALLED = sysconfig.get_path("purelib")
_WORD = re.compile(r"[A-Za-z_-]{1,20}")


class Constants:
    """`settings` has attributes and globals that the code reads but never assigns, and `code` its numbers."""

    def __init__(self, env: Any) -> None:
        named = named_layers(env)
        self._packages = {module_of(type(layer)).partition(".")[0] for layer in named.values()}
        self._owners = {id(layer): (f"{name}.", layer) for name, layer in named.items()}
        self._names, self._assigned = {"reset", "step", "action_masks"}, {"render", "render_mode"}
        self._functions: set[FunctionType] = set()
        self.code: dict[str, list[str]] = {}
        values, done = {}, set[tuple[int, str]]()
        while left := sorted({(owner, name) for owner in self._owners for name in self._names} - done):
            done.update(left)
            for owner, name in left:
                prefix, thing = self._owners[owner]
                for value in _definitions(name, thing) if name != "render" else ():
                    if not self._follow(name, value):
                        values[prefix + name, name] = value
        self._values = sorted((key, value) for key, value in values.items() if key[1][:2] != "__")
        self.settings = {
            path: text
            for (path, name), value in self._values
            if name not in self._assigned and (text := _summary(value))
        }

    def sha256(self, *more: Any) -> str | None:
        """Of all that code and all that it reads, if it can be pickled. It may differ where nothing has."""
        functions = sorted(self._functions, key=lambda one: (one.__qualname__, one.__code__.co_firstlineno))
        code = [(one, one.__defaults__, one.__kwdefaults__) for one in functions]
        try:
            _CodePickler(file := io.BytesIO()).dump([code, self._values, more])
        except Exception:  # Each kind of object refuses in its own way.
            return None
        return hashlib.sha256(file.getvalue()).hexdigest()

    def _follow(self, name: str, value: Any) -> bool:
        """Whether it is code, or an object of the user's, which is then searched too."""
        if isinstance(value, property):
            value = value.fget
        elif isinstance(value, MethodType | staticmethod | classmethod):
            value = value.__func__
        if isinstance(value, FunctionType):
            if value not in self._functions:
                self._functions.add(value)
                self._read(value)
            return True
        if isinstance(value, ModuleType):
            module, home = value.__name__, attributes(value)
        else:
            module = module_of(value if isinstance(value, type) else type(value))
            home = attributes(sys.modules.get(module))
        if not self._is_users(module, home.get("__file__")):
            return False
        self._owners.setdefault(id(value), (f"{name}.", value))
        return True

    def _read(self, function: FunctionType) -> None:
        is_users = self._is_users(module_of(function), function.__code__.co_filename)
        if not is_users:  # Only its names count: a library's wrapper may call a subclass's `reward`.
            self._names.update(function.__code__.co_names)
            self._assigned.update(_assigned_in(function.__code__))
            return
        enclosed = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It is empty.
                enclosed[name] = cell.cell_contents
        for scope in (function.__globals__, enclosed):
            self._owners[id(scope)] = "", scope
        numbers = [repr(value) for value in _numbers_in(function.__defaults__)]
        for code in _nested(function.__code__):
            self._names.update(code.co_names, code.co_freevars)
            self._assigned.update(_assigned_in(code))
            for step in dis.get_instructions(code):
                if step.opname.endswith(("_CONST", "_SMALL_INT")):
                    numbers += map(repr, _numbers_in(step.argval))
        self.code[function.__qualname__] = sorted(self.code.get(function.__qualname__, []) + numbers)

    def _is_users(self, module: str, file: str | None) -> bool:
        is_installed = (file or "").startswith(_INSTALLED)
        return not is_library(module) and (not is_installed or module.partition(".")[0] in self._packages)


class _CodePickler(pickle.Pickler):
    """A function goes by its bytecode, and a class or module by its name."""

    def persistent_id(self, part: Any) -> str | None:
        if isinstance(part, FunctionType):
            return marshal.dumps(part.__code__, 2).hex()
        return part.__name__ if isinstance(part, type | ModuleType) else None


def _definitions(name: str, owner: Any) -> list[Any]:
    """Every definition of the name there, base classes first: `super()` may reach the others."""
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__[::-1]
    scopes = [owner] if isinstance(owner, dict) else map(attributes, (*classes, owner))
    return [scope[name] for scope in scopes if name in scope]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _assigned_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("STORE_ATTR", "STORE_GLOBAL"):
            yield step.argval


def _numbers_in(constant: Any) -> Iterator[float]:
    if type(constant) in (int, float):
        yield int(constant) if constant % 1 == 0 else constant
    elif isinstance(constant, tuple | frozenset):
        for part in constant:
            yield from _numbers_in(part)


def _without_text(value: Any) -> Any:
    """Text may be a path or a secret. A word may choose a mode, so it is kept as a short digest."""
    if isinstance(value, dict):
        kept = {
            key: item for key, item in value.items() if not isinstance(item, str) or _WORD.fullmatch(item)
        }
        return {key: _without_text(item) for key, item in kept.items()}
    return f"word {hashlib.sha256(value.encode()).hexdigest()[:4]}" if isinstance(value, str) else value


def _summary(value: Any) -> str | None:
    """None for a flag or long text, which are mostly for debugging and files, and for an empty log."""
    if type(value) in (int, float):
        return repr(next(_numbers_in(value)))
    if type(value) is str:
        return _without_text(value) if _WORD.fullmatch(value) else None
    try:
        data = encoded(value := _without_text(value))
    except (TypeError, RecursionError, UnicodeError):
        return None
    if not isinstance(data, list | dict) or data in ([], {"dict": []}, {"set": []}):
        return None
    text = json.dumps(data)
    if len(text) < 100 and not isinstance(value, set | frozenset):
        return " ".join(str(value).split())
    return f"data {hashlib.sha256(text.encode()).hexdigest()[:12]}"
