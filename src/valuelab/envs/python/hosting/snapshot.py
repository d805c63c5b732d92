"""An environment's attributes as JSON, and back again. Only plain data is taken, so no class is ever named.

An attribute goes by its path, such as "env.walls" or "NormalizeObservation.obs_rms.mean".
"""

import collections
import contextlib
import copy
import json
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from valuelab.envs.python.hosting.inspection import attributes, is_library, is_routine, layers, module_of
from valuelab.errors import ValuelabError

Snapshot = Mapping[str, Any]

INNERMOST = "env"

_MOST_ITEMS, _MOST_OBJECTS, _DEPTH = 2**18, 1000, 4
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset, collections.deque)}
_NOT_DATA = ("_np_random_seed", "_saved_kwargs", "render_mode", "metadata")


def snapshot(env: Any) -> dict[str, Any]:
    seen = set(map(id, layers(env)))
    return dict(pair for name, layer in named_layers(env).items() for pair in _data_in(layer, name, seen))


def put_back(env: Any, saved: Snapshot) -> None:
    """An attribute of something that this environment lacks is passed over."""
    for path, value in saved.items():
        try:
            _put(env, path, value)
        except (TypeError, ValueError, LookupError, OverflowError, RecursionError):
            raise ValuelabError(f"The saved {path} is damaged. Copy the run again, or train anew.") from None


def differences(before: Snapshot, after: Snapshot) -> dict[str, Any]:
    """What is new or changed in `after`. The text is compared too, as NaN does not equal itself."""
    return {
        name: value
        for name, value in after.items()
        if name not in before or (before[name] != value and json.dumps(before[name]) != json.dumps(value))
    }


def named_layers(env: Any) -> dict[str, Any]:
    *wrappers, inner = layers(env)
    named = {INNERMOST: inner}
    for wrapper in reversed(wrappers):
        if not is_routine(wrapper):
            name = type(wrapper).__name__
            named[f"{name}-{len(named)}" if name in named else name] = wrapper
    return named


def layer_of(path: str) -> str:
    return path.partition(".")[0]


def encoded(value: Any) -> Any:
    """Raises a TypeError for anything but plain data."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufSU":
        if value.size <= _MOST_ITEMS:
            items = value.astype(str) if value.dtype.kind == "S" else value
            return {"array": items.tolist(), "dtype": value.dtype.str, "shape": list(value.shape)}
    elif isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        return {"dict": [[encoded(key), encoded(item)] for key, item in value.items()]}
    elif type(value) in (list, *_COLLECTIONS.values()) and len(value) <= _MOST_ITEMS:
        items = list(map(encoded, value))
        if isinstance(value, set | frozenset):
            items.sort(key=repr)
        return items if type(value) is list else {type(value).__name__: items}
    raise TypeError


def holds_text(value: Any) -> bool:
    """Text may be a path, or a secret. In a list or an array it is more likely a map."""
    if isinstance(value, dict) and "dict" in value:
        return any(holds_text(item) for _, item in value["dict"])
    return isinstance(value, str)


def _put(env: Any, path: str, value: Any) -> None:
    *above, name = path.split(".")
    owner: Any = named_layers(env)
    for step in above:
        owner = _members(owner).get(step)
    if isinstance(owner, list) and name in _members(owner):
        owner[int(name)] = _decoded(value, owner[int(name)])
    elif isinstance(owner, dict) or attributes(owner):
        own = owner if isinstance(owner, dict) else attributes(owner)
        own[name] = _decoded(value, own.get(name))


def _decoded(value: Any, like: Any = None) -> Any:
    """`like` is what it replaces, such as a defaultdict or a deque, whose settings carry over."""
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.array(value["array"], value["dtype"]).reshape(value["shape"])[()]
    ((kind, items),) = value.items()
    if kind == "dict":
        table = copy.copy(like) if isinstance(like, dict) else {}
        table.clear()
        table.update(dict(_decoded(items)))
        return table
    if kind == "deque":
        return collections.deque(_decoded(items), getattr(like, "maxlen", None))
    return _COLLECTIONS[kind](_decoded(items))


def _data_in(owner: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    for name, value in _members(owner).items():
        if name in _NOT_DATA or id(value) in seen:
            continue
        with contextlib.suppress(TypeError, RecursionError, UnicodeError):
            yield f"{path}.{name}", encoded(value)
            continue
        if path.count(".") < _DEPTH and _may_hold_data(value):
            seen.add(id(value))
            yield from _data_in(value, f"{path}.{name}", seen)


def _may_hold_data(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return len(value) <= _MOST_OBJECTS
    is_record = type(value).__name__ == "RunningMeanStd" or isinstance(value, types.SimpleNamespace)
    return is_record or not is_library(module_of(type(value)))


def _members(owner: Any) -> dict[str, Any]:
    if isinstance(owner, list | tuple):
        return {str(place): item for place, item in enumerate(owner)}
    own = owner if isinstance(owner, dict) else attributes(owner)
    return {name: value for name, value in own.items() if isinstance(name, str) and "." not in name}
