"""Where a Python environment comes from, and how to get a fresh one for each use."""

import contextlib
import copy
import functools
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym

from valuelab.envs.crash import users_code
from valuelab.envs.python.hosting.adapter import Adapter, Quirks
from valuelab.envs.python.hosting.inspection import (
    accepts,
    attributes,
    check_arguments,
    faithful_copy,
    is_environment,
    time_limit,
    unwrapped,
    without_routine_wrappers,
)
from valuelab.envs.python.hosting.process_state import (
    borrowed_globals,
    headless,
    open_window,
    seed_globals,
    silenced,
)
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError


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
        self._origin = origin
        self._instance_trains_next = self.is_instance
        self._cleanup: contextlib.ExitStack | None = None
        with self.hosting():
            built = origin if self.is_instance else self.build()
            self.env = without_routine_wrappers(built)
            self._template = faithful_copy(self.env)
        self.step_limit = time_limit(built)

    @property
    def is_shared(self) -> bool:
        """Whether the user's one instance has to serve every use."""
        return self.is_instance and self._template is None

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
        outer, self.should_stop = (self._cleanup, self.should_stop), should_stop
        with self.at_home(), borrowed_globals(), headless(), contextlib.ExitStack() as self._cleanup:
            try:
                yield
            finally:
                self._cleanup, self.should_stop = outer

    @contextlib.contextmanager
    def exploring(self) -> Iterator[None]:
        """Hosting for steps that the user never asked for, so what they print is dropped."""
        with self.hosting(), silenced():
            yield

    def open(self, to_train: bool = False) -> Adapter:
        """A fresh environment that draws nothing. A user's own instance gets the first training run."""
        is_own = self.is_shared or (to_train and self._instance_trains_next)
        self._instance_trains_next &= not is_own
        env = self.env if is_own else self.fresh()
        cleanup = self._cleanup or contextlib.ExitStack()
        if not is_own:
            cleanup.callback(close, env)
        _stop_drawing(unwrapped(env), cleanup)
        return Adapter(env, self.quirks)

    def fresh(self) -> Any:
        """The bare environment, as it was when first built, if it can be had."""
        if self.is_shared:
            return self.env
        if self._template is None:
            return without_routine_wrappers(self.build())
        return copy.deepcopy(self._template)

    def build(self, **optional: Any) -> Any:
        """Call the class or factory, with those of the optional arguments that it takes."""
        seed_globals(0)  # Importing the file may draw numbers too.
        maker = self.file.maker(self._origin) if self.file else self._origin
        check_arguments(self.name, maker, self.arguments)
        optional = {name: value for name, value in optional.items() if accepts(maker, name)}
        seed_globals(0)
        with users_code("while it was built"):
            env = maker(**self.arguments | optional)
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
            parts = cloudpickle.dumps((None if self.is_instance else self._origin, self._template))
        return vars(self) | {"env": None, "_origin": None, "_template": parts, "_cleanup": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _instance_trains_next=False)
        with self.hosting():
            seed_globals(0)
            if self.file:
                self.file.module()
            self._origin, self._template = pickle.loads(state["_template"])


def close(env: Any) -> None:
    """Closing often shuts PyGame down, and with it a window that later environments would draw in."""
    if open_window() is None:
        with contextlib.suppress(Exception, SystemExit):
            env.close()


def _stop_drawing(env: Any, cleanup: contextlib.ExitStack) -> None:
    """An environment that draws at every step, and waits for the next frame, would train at that pace."""
    own = attributes(env)
    if own.get("render_mode") == "human":
        own["render_mode"] = None
        cleanup.callback(own.update, render_mode="human")
    if "render" in own or not hasattr(env, "render"):
        return
    draw, is_only_for_show = env.render, False  # A render() that returns a frame may feed the observation.

    @functools.wraps(draw)
    def render(*arguments: Any, **keywords: Any) -> Any:
        nonlocal is_only_for_show
        frame = None if is_only_for_show else draw(*arguments, **keywords)
        is_only_for_show = frame is None
        return frame

    own["render"] = render
    cleanup.callback(own.pop, "render", None)
