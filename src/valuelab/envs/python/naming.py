"""From a Gymnasium id, `file.py:Name`, an instance or a factory to a source, and back from a run folder."""

import ast
import contextlib
import difflib
import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from valuelab.envs.python.adapter import accepts, layers
from valuelab.envs.python.crash import users_code
from valuelab.envs.python.files import EnvFile
from valuelab.envs.python.source import Source, check_arguments, is_environment
from valuelab.errors import ValuelabError

_FILE = re.compile(r"(.+\.py)(?::([\w/.-]*))?", re.IGNORECASE)
_MODULE = re.compile(r"([A-Za-z_][\w.]+):([\w/.-]+)")
_VERSION = re.compile(r"-v\d+$", re.IGNORECASE)


def names_python(text: str) -> bool:
    """Whether this ENV is meant for a Python environment rather than a maze, even if it is misspelt."""
    if _FILE.fullmatch(text):
        return True
    if "\n" in text or len(text) > 200 or Path(text).is_file():
        return False
    return bool(_MODULE.fullmatch(text) or _VERSION.search(text) or _nearest_id(text, cutoff=0.85))


def source_of(env: Any, arguments: Mapping[str, Any]) -> Source:
    if isinstance(env, str):
        return _named(env, arguments)
    if isinstance(env, gym.vector.VectorEnv):
        raise ValuelabError("This is a vector environment. Give valuelab a single one.")
    if is_environment(env):
        if arguments:
            raise ValuelabError("This environment is built already. Give env_args with its class or factory.")
        return _instance(env)
    if not callable(env):
        raise ValuelabError(
            f"ENV is a name, a path, an environment, or a class or function that makes one, not {env!r:.60}."
        )
    name = getattr(getattr(env, "func", env), "__name__", "").strip("<>").replace("lambda", "")
    source = Source(name or "the factory", env, arguments, _record("python", name, arguments))
    source.name = source.record["name"] = name or _name_of(source.first)
    return source


def saved_arguments(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: ast.literal_eval(text) for name, text in (record.get("arguments") or {}).items()}


def reopened(record: Mapping[str, Any]) -> Source | None:
    """The source that a run folder names, if opening it gives the folder no say in what is imported."""
    spec = gym.registry.get(record["name"]) if record["kind"] == "gymnasium" else None
    if spec is None or record["arguments"] is None:
        return None
    # Some other library's environment might import what an argument names.
    is_plain = str(spec.entry_point).startswith("gymnasium.envs.") or not record["arguments"]
    return _registered(spec.id, saved_arguments(record), "gymnasium") if is_plain else None


def _named(text: str, arguments: Mapping[str, Any]) -> Source:
    if found := _FILE.fullmatch(text):
        file, name = EnvFile.at(Path(found[1]).expanduser()), found[2] or ""
        record = _record("python", text, arguments)
        arguments = {key: _anchored(value, file.path.parent) for key, value in arguments.items()}
        source = Source(name or file.path.name, name, arguments, record, file)
        source.name = name or _name_of(source.first)
        return source
    if not (found := _MODULE.fullmatch(text)):
        return _registered(text, arguments, "gymnasium")
    module = _imported(found[1])
    if callable(maker := getattr(module, found[2], None)):
        source = Source(found[2], maker, arguments, _record("python", text, arguments))
    else:
        source = _registered(found[2], arguments, "python")
    source.record["name"] = text
    return source


def _imported(name: str) -> Any:
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # As `python -m` has it, and an installed command has not.
    if name not in sys.modules and not importlib.util.find_spec(name.partition(".")[0]):
        raise ValuelabError(f"There is no module {name}. Install it, or name a file as file.py:Name.")
    with users_code(f"while {name} was imported"):
        return importlib.import_module(name)


def _registered(name: str, arguments: Mapping[str, Any], kind: str) -> Source:
    versions = [spec for spec in gym.registry.values() if name in (spec.id, _VERSION.sub("", spec.id))]
    if not versions:
        nearest = _nearest_id(name, cutoff=0.6)
        advice = f"Did you mean {nearest!r}?" if nearest else "Name your own as file.py:Name or module:Id."
        raise ValuelabError(f"Gymnasium has no environment {name!r}. {advice}")
    spec = max(versions, key=lambda spec: spec.version or 0)
    return Source(spec.id, functools.partial(_make, spec), arguments, _record(kind, spec.id, arguments))


def _make(spec: EnvSpec, /, max_episode_steps: int | None = None, **arguments: Any) -> Any:
    try:
        creator = (
            load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        )
        if not accepts(creator, "render_mode"):
            arguments.pop("render_mode", None)
        check_arguments(spec.id, creator, spec.kwargs | arguments)
        return gym.make(spec, max_episode_steps, disable_env_checker=True, **arguments)
    except gym.error.DependencyNotInstalled as error:
        raise ValuelabError(f"{spec.id} needs a package that is missing. {error}") from None


def _instance(env: Any) -> Source:
    """One that `gym.make` returned, with no wrapper added, can be opened again by its id."""
    spec = getattr(list(layers(env))[-1], "spec", None)
    source = Source(_name_of(env), env, {}, _record("python", _name_of(env), {}))
    if isinstance(spec, EnvSpec) and spec.id in gym.registry and not isinstance(source.first, gym.Wrapper):
        arguments = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        source.record = _record(
            "gymnasium", spec.id, arguments | {"max_episode_steps": source.step_limit or -1}
        )
    return source


def _name_of(env: Any) -> str:
    inmost = list(layers(env))[-1]
    return str(getattr(getattr(inmost, "spec", None), "id", type(inmost).__name__))


def _record(kind: str, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments are saved as Python literals, or as null where one of them is not."""
    record: dict[str, Any] = {"kind": kind, "name": name}
    try:
        saved_arguments(record := record | {"arguments": {key: repr(one) for key, one in arguments.items()}})
    except (ValueError, SyntaxError):
        record["arguments"] = None
    return record


def _anchored(value: Any, home: Path) -> Any:
    """The environment runs in its own folder, so a path from where the user stands must be made absolute."""
    with contextlib.suppress(OSError):
        if isinstance(value, str) and Path(value).is_file() and not (home / value).exists():
            return str(Path(value).absolute())
    return value


def _nearest_id(text: str, cutoff: float) -> str | None:
    by_version = sorted(gym.registry.values(), key=lambda spec: spec.version or 0)
    latest = {_VERSION.sub("", spec.id).lower(): spec.id for spec in by_version if spec.id != "Maze-v0"}
    nearest = difflib.get_close_matches(_VERSION.sub("", text).lower(), latest, 1, cutoff)
    return latest[nearest[0]] if nearest else None
