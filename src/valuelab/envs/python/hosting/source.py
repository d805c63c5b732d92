"""Where a Python environment comes from, and how to get a fresh one for each use."""

import contextlib
import copy
import functools
import inspect
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym

from valuelab.envs.crash import users_code
from valuelab.envs.python.hosting.adapter import Adapter, Quirks, accepts, layers
from valuelab.envs.python.hosting.inspection import faithful_copy
from valuelab.envs.python.hosting.process_state import borrowed_globals, headless, open_window, seed_globals
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError, unknown

# The training loop does these wrappers' work itself, and they would reject the old API.
_ROUTINE = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


class Source:
    """The environment is built once and then copied, so that a layout drawn at random stays the same.

    One that cannot be copied is built anew each time, or else, if it came as an instance, shared.
    """

    def __init__(
        self,
        name: str,
        origin: Any,
        arguments: Mapping[str, Any],
        record: Mapping[str, Any],
        file: UserFile | None = None,
    ) -> None:
        """`origin` is an instance, a class or factory, or the name of one in `file`."""
        self.name, self.arguments, self.record, self.file = name, dict(arguments), dict(record), file
        self.is_instance = not file and is_environment(origin)
        self.quirks = Quirks()
        self.should_stop: Callable[[], bool] = bool
        self._origin, self._is_lent = origin, not self.is_instance
        self._tidying: contextlib.ExitStack | None = None
        with self.hosting():
            built = origin if self.is_instance else self.build()
            self.first = peeled(built)
            self._pristine = faithful_copy(self.first)
        limits = [
            layer._max_episode_steps for layer in layers(built) if type(layer) is gym.wrappers.TimeLimit
        ]
        self.step_limit: int | None = min(limits, default=None)

    @property
    def is_shared(self) -> bool:
        return self.is_instance and self._pristine is None

    def reimported(self) -> "Source":
        """A source whose file will be imported anew."""
        twin = object.__new__(Source)
        vars(twin).update(vars(self), file=self.file and UserFile(self.file.path))
        return twin

    def at_home(self) -> contextlib.AbstractContextManager[None]:
        return self.file.at_home() if self.file else contextlib.nullcontext()

    @contextlib.contextmanager
    def hosting(self, should_stop: Callable[[], bool] = bool) -> Iterator[None]:
        """The surroundings in which the environment runs. Whatever is opened within is closed after."""
        outer, self.should_stop = (self._tidying, self.should_stop), should_stop
        with self.at_home(), borrowed_globals(), headless(), contextlib.ExitStack() as self._tidying:
            try:
                yield
            finally:
                self._tidying, self.should_stop = outer

    def open(self, to_train: bool = False) -> Adapter:
        """A fresh environment that draws nothing. A user's own instance gets the first training run."""
        is_own = self.is_shared or (to_train and not self._is_lent)
        self._is_lent |= is_own
        env = self.first if is_own else self.fresh()
        tidying = self._tidying or contextlib.ExitStack()
        if not is_own:
            tidying.callback(close, env)
        _stop_drawing(list(layers(env))[-1], tidying)
        return Adapter(env, self.quirks)

    def fresh(self) -> Any:
        if self.is_shared:
            return self.first
        return peeled(self.build()) if self._pristine is None else copy.deepcopy(self._pristine)

    def build(self, **wishes: Any) -> Any:
        """Call the class or factory, with those of the further arguments that it takes."""
        seed_globals(0)
        maker = self.file.maker(self._origin) if self.file else self._origin
        check_arguments(self.name, maker, self.arguments)
        wishes = {name: value for name, value in wishes.items() if accepts(maker, name)}
        seed_globals(0)
        with users_code("while it was built"):
            env = maker(**self.arguments | wishes)
        if isinstance(env, gym.vector.VectorEnv):
            raise ValuelabError(f"{self.name} is a vector environment. Give valuelab a single one.")
        if not is_environment(env):
            raise ValuelabError(
                f"{self.name} gave {env!r:.60}, which is no environment: it needs reset() and step()."
            )
        return env

    def __getstate__(self) -> dict[str, Any]:
        """Another process can unpickle the environment only after it has imported the file."""
        import cloudpickle

        if self.is_shared:
            raise pickle.PicklingError(f"{self.name} cannot be copied.")
        with self.at_home():
            parts = cloudpickle.dumps((None if self.is_instance else self._origin, self._pristine))
        return vars(self) | {"first": None, "_origin": None, "_pristine": parts, "_tidying": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _is_lent=True)
        with self.hosting():
            seed_globals(0)
            if self.file:
                self.file.module()
            self._origin, self._pristine = pickle.loads(state["_pristine"])


def is_environment(thing: Any) -> bool:
    return not inspect.isclass(thing) and hasattr(thing, "reset") and hasattr(thing, "step")


def close(env: Any) -> None:
    """Closing often shuts PyGame down, and with it a window that later environments would draw in."""
    if open_window() is None:
        with contextlib.suppress(Exception, SystemExit):
            env.close()


def peeled(env: Any) -> Any:
    return next(layer for layer in layers(env) if type(layer) not in _ROUTINE)


def _stop_drawing(env: Any, tidying: contextlib.ExitStack) -> None:
    """An environment that draws at every step, and waits for the next frame, would train at that pace."""
    attributes = getattr(env, "__dict__", {})
    if attributes.get("render_mode") == "human":
        attributes["render_mode"] = None
        tidying.callback(attributes.update, render_mode="human")
    if "render" in attributes or not hasattr(env, "render"):
        return
    draw, is_only_for_show = env.render, False

    @functools.wraps(draw)
    def render(*arguments: Any, **keywords: Any) -> Any:
        nonlocal is_only_for_show
        frame = None if is_only_for_show else draw(*arguments, **keywords)
        is_only_for_show = frame is None
        return frame

    attributes["render"] = render
    tidying.callback(attributes.pop, "render", None)


def check_arguments(name: str, maker: Any, arguments: Mapping[str, Any]) -> None:
    try:
        parameters = inspect.signature(maker).parameters.values()
    except ValueError:
        return
    named = {one.name: one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}
    for key in arguments:
        if not accepts(maker, key):
            problem = unknown("argument", key, named, where=f"for {name}")
            raise ValuelabError(problem if named else f"{name} takes no arguments. Leave out {key!r}.")
    if missing := [key for key, one in named.items() if one.default is one.empty and key not in arguments]:
        raise ValuelabError(
            f"{name} needs {', '.join(missing)}. Give each as --env-arg {missing[0]}=…, or in env_args."
        )
