"""Where a Python environment comes from, and how to get a fresh one for each use."""

import contextlib
import copy
import dataclasses
import functools
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.crash import EnvCrashed, users_code
from valuelab.envs.names import DRAW_PER_SEED, RESERVED
from valuelab.envs.python.hosting.adapter import Adapter, Quirks
from valuelab.envs.python.hosting.draws import Drawing, fixed_draws
from valuelab.envs.python.hosting.inspection import (
    accepts,
    attributes,
    bring_up_to_date,
    check_arguments,
    faithful_copy,
    is_environment,
    named_parameters,
    time_limit,
    unwrapped,
    without_routine_wrappers,
)
from valuelab.envs.python.hosting.named_goal import NamedGoal
from valuelab.envs.python.hosting.process_state import (
    borrowed_globals,
    headless,
    open_window,
    silenced,
)
from valuelab.envs.python.hosting.snapshot import Snapshot, differences, put_back, snapshot
from valuelab.envs.user_file import UserFile
from valuelab.errors import ValuelabError

_OTHER_DRAWS = range(1, 9)  # Enough that a choice between two is unlikely to fall alike in all.


@dataclasses.dataclass
class _Hosting:
    """Shared by a source and those made from it."""

    should_stop: Callable[[], bool] = bool
    cleanup: contextlib.ExitStack | None = None


class Source:
    """The environment is built once and then copied, so that a layout drawn at random stays the same.

    One that cannot be copied is built anew from the same draws, or else, if it came as an instance, shared.
    """

    def __init__(
        self,
        name: str,
        origin: Any,
        arguments: Mapping[str, Any],
        record: Mapping[str, Any],
        file: UserFile | None = None,
        draw: int = 0,
    ) -> None:
        """`origin` is an instance, a class or factory, or the name of one in `file`."""
        self.name, self.arguments, self.record, self.file = name, dict(arguments), dict(record), file
        self.is_instance = not file and is_environment(origin)
        self.draw, self.drawing = draw, Drawing()
        self.statistics: Snapshot = {}  # Each environment is opened with these.
        self._origin, self._hosting = origin, _Hosting()
        self._instance_trains_next = self.is_instance
        self._moved: tuple[Path, Path] | None = None  # From where to where, if building it changes folder.
        self._restored: Snapshot = {}
        self._own_arguments: Mapping[str, Any] = {}
        with self.hosting():
            built = origin if self.is_instance else self._build(draw, self.drawing)
            bring_up_to_date(built)
            self.env = without_routine_wrappers(built)
            self._template = faithful_copy(self.env)
        if self._template is None:
            self.built = snapshot(self.env)
        self.step_limit = time_limit(built)
        reserved = {key: value for key, value in arguments.items() if key not in self._own_arguments}
        self.quirks = Quirks(goal=NamedGoal.of(reserved))
        self.draws_per_seed = reserved.get(DRAW_PER_SEED, False)

    @property
    def is_shared(self) -> bool:
        """Whether the user's one instance has to serve every use."""
        return self.is_instance and self._template is None

    @property
    def is_rebuilt(self) -> bool:
        return not self.is_instance and self._template is None

    @functools.cached_property
    def built(self) -> Snapshot:
        """Its attributes before any step."""
        return snapshot(self._template)

    def should_stop(self) -> bool:
        return self._hosting.should_stop()

    def reimported(self) -> "Source":
        """A source whose file will be imported anew."""
        return self._twin(file=self.file and UserFile(self.file.path))

    def with_statistics(self, statistics: Snapshot) -> "Source":
        return self._twin(statistics=statistics, _instance_trains_next=False) if statistics else self

    def redrawn(self, draw: int) -> "Source":
        """Built again, from other random numbers."""
        with contextlib.chdir(self._moved[0] if self._moved else os.curdir), silenced():
            twin = Source(self.name, self._origin, self.arguments, self.record, self.file, draw)
        twin._hosting, twin._moved = self._hosting, self._moved
        return twin

    @contextlib.contextmanager
    def in_own_folder(self) -> Iterator[None]:
        """Within this the environment has its own working directory, wherever it takes that."""
        with (
            self.file.in_own_folder() if self.file else contextlib.nullcontext(),
            contextlib.chdir(self._moved[1] if self._moved else os.curdir),
        ):
            yield

    @contextlib.contextmanager
    def hosting(self, should_stop: Callable[[], bool] = bool) -> Iterator[None]:
        """The surroundings in which the environment runs. Whatever is opened within is closed after."""
        now = self._hosting
        outer, now.should_stop = (now.cleanup, now.should_stop), should_stop
        with self.in_own_folder(), borrowed_globals(), headless(), contextlib.ExitStack() as now.cleanup:
            try:
                yield
            finally:
                now.cleanup, now.should_stop = outer

    @contextlib.contextmanager
    def exploring(self) -> Iterator[None]:
        """Hosting for steps that the user never asked for, so what they print is dropped."""
        with self.hosting(), silenced():
            yield

    def open(self, to_train: bool = False, cleanup: contextlib.ExitStack | None = None) -> Adapter:
        """A fresh environment that draws nothing. A user's own instance gets the first training run."""
        is_own = self.is_shared or (to_train and self._instance_trains_next)
        self._instance_trains_next &= not is_own
        env = self.env if is_own else self.fresh()
        cleanup = cleanup or self._hosting.cleanup or contextlib.ExitStack()
        if not is_own:
            cleanup.callback(close, env)
        _stop_drawing(unwrapped(env), cleanup)
        return self.adapted(env, cleanup)

    def adapted(self, env: Any, cleanup: contextlib.ExitStack) -> Adapter:
        """With the statistics, which the user's own instance has only until the cleanup."""
        if self.statistics and env is self.env:
            cleanup.callback(put_back, env, _among(snapshot(env), self.statistics))
        put_back(env, self.statistics)
        return Adapter(env, self.quirks)

    def fresh(self) -> Any:
        """The bare environment, as it was when first built, if it can be had."""
        if self.is_shared:
            return self.env
        return self.rebuilt() if self._template is None else copy.deepcopy(self._template)

    def rebuilt(self, **optional: Any) -> Any:
        """Built anew, with those of the optional arguments that it takes, and with the same layout."""
        env = without_routine_wrappers(self._build(self.draw, Drawing(), **optional))
        put_back(env, self._restored)
        now = snapshot(env)
        other = _among(differences(now, self.built), now)  # Drawn from the clock, say.
        # A flag or a word that differs may only echo the render mode.
        if other and not (optional and all(isinstance(value, bool | str | None) for value in other.values())):
            put_back(env, _among(other, self._drawn))
        return env

    def restore(self, saved: Snapshot, is_drawn_alike: bool) -> None:
        """Take over a saved layout, where building does not give it again.

        `is_drawn_alike` says that it came from the same draws, so that only an edit could make them differ.
        """
        if self.is_instance or not (other := _among(differences(self.built, saved), self.built)):
            return
        drawn = self.varying([self.draw] * len(_OTHER_DRAWS)) if is_drawn_alike else self._drawn
        self._restored = _among(other, drawn)
        self.built = {**self.built, **self._restored}
        for env in (self.env, self._template):
            put_back(env, self._restored)

    def varying(self, draws: Iterable[int], seconds: float = 10.0) -> set[str]:
        """The attributes that differ between builds from these draws, even after the same seeded reset."""
        names, first, deadline = set[str](), None, time.monotonic() + seconds
        with self.exploring(), contextlib.suppress(EnvCrashed):
            for draw in (self.draw, *draws):
                env = self._build(draw, Drawing())
                with contextlib.ExitStack() as cleanup:
                    cleanup.callback(close, env)
                    _stop_drawing(unwrapped(env), cleanup)
                    Adapter(env, self.quirks).reset(0)
                    now = snapshot(env)
                if first is not None:
                    names.update(differences(first, now), differences(now, first))
                    if time.monotonic() > deadline:
                        break
                first = now if first is None else first
        return names

    @functools.cached_property
    def draws_when_built(self) -> bool:
        """Only one that used a generator is built again to see."""
        return self.drawing.used_any and bool(
            self.varying([self.draw + 1]) or self.varying(_OTHER_DRAWS, seconds=0.2)
        )

    @functools.cached_property
    def _drawn(self) -> set[str]:
        return self.varying(_OTHER_DRAWS)

    def _build(self, draw: int, drawing: Drawing, **optional: Any) -> Any:
        here = Path.cwd()
        with fixed_draws(0), users_code("while it was imported"):  # That may draw numbers too.
            maker = self.file.maker(self._origin) if self.file else self._origin
            own = named_parameters(getattr(maker, "creator", maker))  # It may have a reserved name itself.
        self._own_arguments = {
            key: value for key, value in self.arguments.items() if key in own or key not in RESERVED
        }
        check_arguments(self.name, maker, self._own_arguments)
        optional = {name: value for name, value in optional.items() if accepts(maker, name)}
        os.chdir(start := self._moved[0] if self._moved else Path.cwd())
        with fixed_draws(draw) as drew, users_code("while it was built"):
            env = maker(**{**self._own_arguments, **optional})
        vars(drawing).update(vars(drew))
        if self._moved or Path.cwd() != here:
            self._moved = self._moved or (start, Path.cwd())
            os.chdir(self._moved[1])
        if isinstance(env, gym.vector.VectorEnv):
            raise ValuelabError(f"{self.name} is a vector environment. Give valuelab a single one.")
        if not is_environment(env):
            raise ValuelabError(
                f"{self.name} gave {env!r:.60}, which is no environment: it needs reset() and step()."
            )
        bring_up_to_date(env)
        return env

    def _twin(self, **changes: Any) -> "Source":
        twin = object.__new__(Source)
        vars(twin).update(vars(self), **changes)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Another process can unpickle the environment only after it has imported the file."""
        import cloudpickle

        if self.is_shared:
            raise pickle.PicklingError(f"{self.name} cannot be copied.")
        with self.in_own_folder():
            parts = cloudpickle.dumps((None if self.is_instance else self._origin, self._template))
        return vars(self) | {"env": None, "_origin": None, "_template": parts, "_hosting": _Hosting()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _instance_trains_next=False)
        with self.hosting(), fixed_draws(0):
            if self.file:
                os.chdir(self.file.path.parent)
                self.file.module()
            self._origin, self._template = pickle.loads(state["_template"])


def _among(attributes: Snapshot, names: Any) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name in names}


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
