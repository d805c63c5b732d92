"""From a Gymnasium id, `file.py:Name`, an instance or a factory to a source."""

import contextlib
import dataclasses
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from valuelab.envs.crash import users_code
from valuelab.envs.names import IN_FILE, IN_MODULE, RESERVED, VERSION, nearest_id, record_of
from valuelab.envs.python.hosting.inspection import (
    accepts,
    check_arguments,
    is_environment,
    layers,
    module_of,
    unwrapped,
)
from valuelab.envs.python.hosting.seeding import borrowed_globals, fixed_draws
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.hosting.workspace import Workspace
from valuelab.envs.suites import suite_of
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError, unknown


def source_of(env: Any, arguments: Mapping[str, Any]) -> Source:
    if isinstance(env, str):
        if found := IN_FILE.fullmatch(env):
            return _in_file(env, Path(found[1]), found[2] or "", arguments)
        if found := IN_MODULE.fullmatch(env):
            return _in_module(env, _imported(found[1]), found[2], arguments)
        spec = _registered(env)
        record = record_of("gymnasium", spec.id, arguments)
        return Source(spec.id, _Registered(spec), arguments, record)
    if isinstance(env, gym.vector.VectorEnv):
        raise ValuelabError("This is a vector environment. Give valuelab a single one.")
    if is_environment(env):
        if arguments.keys() - set(RESERVED):
            raise ValuelabError("This environment is built already. Give env_args with its class or factory.")
        return _instance(env, arguments)
    if isinstance(env, list | tuple) or (hasattr(env, "shape") and not callable(env)):
        raise ValuelabError(
            "An array or a list is not an environment. If it holds transition probabilities, give "
            "vl.MDP(P, R) in its place, as in vl.solve(vl.MDP(P, R)). A maze is one string, a line a row."
        )
    if not callable(env):
        raise ValuelabError(
            f"ENV is a name, a path, an environment, or a class or function that makes one, not {env!r:.60}."
        )
    name = getattr(getattr(env, "func", env), "__name__", "").strip("<>").replace("lambda", "")
    source = Source(name or "the factory", env, arguments, record_of("python", name, arguments))
    source.name = source.record["name"] = name or _name_of(source.env)
    return source


def _in_file(text: str, path: Path, name: str, arguments: Mapping[str, Any]) -> Source:
    file, record = UserFile.at(path.expanduser()), record_of("python", text, arguments)
    arguments = {key: _absolute_if_path(value, file.path.parent) for key, value in arguments.items()}
    source = Source(name or file.path.name, name, arguments, record, Workspace(file))
    source.name = name or _name_of(source.env)
    return source


def _in_module(text: str, module: ModuleType, name: str, arguments: Mapping[str, Any]) -> Source:
    """`name` is a class or factory, or an id that importing the module has registered."""
    record = record_of("python", text, arguments)
    if callable(maker := getattr(module, name, None)):
        return Source(name, maker, arguments, record)
    own = [key for key, one in vars(module).items() if module_of(one) == module.__name__]
    if own and not (VERSION.search(name) or nearest_id(name, cutoff=0.85)):
        raise ValuelabError(unknown("class or factory", name, own, where=f"in {module.__name__}"))
    spec = gym.registry.get(f"{module.__name__}/{name}") or _registered(name)  # Its own namespace is first.
    return Source(spec.id, _Registered(spec), arguments, record)


def _imported(name: str) -> ModuleType:
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # As `python -m` has it, and an installed command has not.
    if name not in sys.modules and not importlib.util.find_spec(name.partition(".")[0]):
        raise ValuelabError(f"There is no module {name}. Install it, or name a file as file.py:Name.")
    with _importing(name):
        return importlib.import_module(name)


@contextlib.contextmanager
def _importing(name: str) -> Iterator[None]:
    with contextlib.chdir("."), borrowed_globals(), fixed_draws(0), users_code(f"while {name} was imported"):
        yield


def _registered(name: str) -> EnvSpec:
    """A name without a version means the latest."""
    if name not in gym.registry and (suite := suite_of(name)):
        with _importing(suite.package):
            suite.load(name)
    if name in gym.registry:
        return gym.registry[name]
    versions = [spec for key, spec in gym.registry.items() if name == VERSION.sub("", key)]
    if not versions:
        if "gym" in sys.modules and name in getattr(sys.modules["gym"].envs, "registry", ()):
            raise ValuelabError(f"{name} is registered with the old Gym. Name its class, as module:Name.")
        nearest = nearest_id(name, cutoff=0.6)
        advice = f"Did you mean {nearest!r}?" if nearest else "Name your own as file.py:Name or module:Id."
        raise ValuelabError(f"Gymnasium has no environment {name!r}. {advice}")
    return max(versions, key=lambda spec: spec.version or 0)


@dataclasses.dataclass(frozen=True)
class _Registered:
    """`gym.make` for one id."""

    spec: EnvSpec

    @property
    def creator(self) -> Any:
        entry = self.spec.entry_point
        try:
            return load_env_creator(entry) if isinstance(entry, str) else entry
        except gym.error.DependencyNotInstalled as error:
            raise self._missing(error) from None

    def __call__(self, /, max_episode_steps: int | None = None, **arguments: Any) -> Any:
        if not accepts(self.creator, "render_mode"):
            arguments.pop("render_mode", None)
        check_arguments(self.spec.id, self.creator, self.spec.kwargs | arguments)
        if suite := suite_of(self.spec.id):
            max_episode_steps = max_episode_steps or self.spec.max_episode_steps or suite.step_limit
        try:
            return gym.make(self.spec, max_episode_steps, disable_env_checker=True, **arguments)
        except gym.error.DependencyNotInstalled as error:
            raise self._missing(error) from None

    def _missing(self, error: Exception) -> ValuelabError:
        return ValuelabError(f"{self.spec.id} needs a package that is missing. {error}")


def _instance(env: Any, reserved: Mapping[str, Any]) -> Source:
    """One that `gym.make` returned, with no wrapper added, can be opened again by its id."""
    spec = getattr(unwrapped(env), "spec", None)
    source = Source(_name_of(env), env, reserved, record_of("python", _name_of(env), reserved))
    if isinstance(spec, EnvSpec) and spec.id in gym.registry and len(layers(source.env)) == 1:
        arguments = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        arguments["max_episode_steps"] = source.step_limit or -1  # To gym.make, −1 means no limit.
        source.record = record_of("gymnasium", spec.id, {**arguments, **reserved})
    return source


def _name_of(env: Any) -> str:
    env = unwrapped(env)
    return str(getattr(getattr(env, "spec", None), "id", type(env).__name__))


def _absolute_if_path(value: Any, home: Path) -> Any:
    """The environment runs in its own folder, so a path from where the user stands must be made absolute."""
    with contextlib.suppress(OSError):
        if isinstance(value, str) and Path(value).is_file() and not (home / value).exists():
            return str(Path(value).absolute())
    return value
