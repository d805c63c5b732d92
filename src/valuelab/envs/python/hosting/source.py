"""Where a Python environment comes from, and how to get a fresh one for each use."""

import contextlib
import copy
import dataclasses
import functools
import os
import pickle
from collections.abc import Container, Mapping
from typing import Any, Self

from valuelab.envs.names import ACTION_BINS, DRAW_PER_SEED
from valuelab.envs.python.hosting.adapter import Adapter
from valuelab.envs.python.hosting.builder import OTHER_DRAWS, Builder, first_reset, keeps_its_first_draw
from valuelab.envs.python.hosting.displays import close, stop_drawing
from valuelab.envs.python.hosting.goal import NamedGoal
from valuelab.envs.python.hosting.inspection import (
    copy_with,
    faithful_copy,
    is_environment,
    is_library,
    layers,
    module_of,
    patch_old_gym,
    time_limit,
    without_routine_wrappers,
)
from valuelab.envs.python.hosting.seeding import Draws, fixed_draws
from valuelab.envs.python.hosting.snapshot import Snapshot, differences, put_back, snapshot
from valuelab.envs.python.hosting.workspace import Workspace, silenced
from valuelab.envs.suites import suite_of
from valuelab.envs.user_file import UserFile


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
        workspace: Workspace | None = None,
        draw: int = 0,
    ) -> None:
        """`origin` is an instance, a class or factory, or the name of one in the workspace's file."""
        self.name, self.arguments, self.record, self.draw = name, dict(arguments), dict(record), draw
        self.workspace = workspace or Workspace()
        self.is_instance = is_environment(origin)
        self.builder = Builder(name, None if self.is_instance else origin, self.arguments, self.workspace)
        self.statistics: Snapshot = {}  # Each environment is opened with these.
        self._pinned: Snapshot = {}  # Those of them that each episode begins with.
        self._restored: Snapshot = {}  # A saved layout, which each that is built anew is given.
        self._instance_trains_next = self.is_instance
        with self.workspace.hosting():
            built, self.draws = (origin, Draws()) if self.is_instance else self.builder.build(draw)
            self.quirks = self.builder.quirks()
            self.draws_per_seed = self.builder.reserved_arguments().get(DRAW_PER_SEED, False)
            patch_old_gym(built)
            self.env = without_routine_wrappers(built)
            if (suite := suite_of(name)) and suite.least_prize and len(layers(self.env)) == 1:
                self.quirks.goal = self.quirks.goal or NamedGoal(suite.least_prize, None)
            self._template = faithful_copy(self.env)
            self._fix_first_reset_layout()
        if self._template is None:
            self.built = snapshot(self.env)
        self.step_limit = time_limit(built)

    @property
    def is_shared(self) -> bool:
        """Whether the user's one instance has to serve every use."""
        return self.is_instance and self._template is None

    @property
    def is_rebuilt(self) -> bool:
        return not self.is_instance and self._template is None

    # Running it.

    def open(self, to_train: bool = False, cleanup: contextlib.ExitStack | None = None) -> Adapter:
        """A fresh environment that draws nothing. A user's own instance gets the first training run."""
        is_own = self.is_shared or (to_train and self._instance_trains_next)
        self._instance_trains_next &= not is_own
        env = self.env if is_own else self.fresh()
        cleanup = cleanup or self.workspace.cleanup or contextlib.ExitStack()
        if not is_own:
            cleanup.callback(close, env)
        stop_drawing(env, cleanup)
        return self.adapted(env, cleanup)

    def adapted(self, env: Any, cleanup: contextlib.ExitStack) -> Adapter:
        """With the statistics, which the user's own instance has only until the cleanup."""
        if self.statistics and env is self.env:
            cleanup.callback(put_back, env, _among(snapshot(env), self.statistics))
        put_back(env, self.statistics)
        return Adapter(env, self.quirks, self._pinned)

    def fresh(self) -> Any:
        """The bare environment, as it was when first built, if it can be had."""
        if self.is_shared:
            return self.env
        return self.rebuilt() if self._template is None else copy.deepcopy(self._template)

    def rebuilt(self, **optional: Any) -> Any:
        """Built anew, with those of the optional arguments that it takes, and with the same layout."""
        env = without_routine_wrappers(self.builder.build(self.draw, **optional)[0])
        put_back(env, self._restored)
        now = snapshot(env)
        other = _among(differences(now, self.built), now)  # Drawn from the clock, say.
        # A flag or a word that differs may only echo the render mode.
        if other and not (optional and all(isinstance(value, bool | str | None) for value in other.values())):
            put_back(env, _among(other, self._drawn_attributes))
        return env

    # Variants of it.

    def reimported(self) -> Self:
        """A source whose file will be imported anew."""
        file = self.workspace.file
        workspace = dataclasses.replace(self.workspace, file=file and UserFile(file.path))
        return copy_with(
            self, workspace=workspace, builder=dataclasses.replace(self.builder, workspace=workspace)
        )

    def with_statistics(self, statistics: Snapshot, pinned: Container[str] = ()) -> Self:
        """Those that are named in `pinned` are put back at every reset."""
        changes = {"statistics": statistics, "_pinned": _among(statistics, pinned)}
        return copy_with(self, **changes, _instance_trains_next=False) if statistics else self

    def with_action_bins(self, bins: int) -> Self:
        arguments, saved = self.arguments | {ACTION_BINS: bins}, self.record["arguments"]
        return copy_with(
            self,
            arguments=arguments,
            record=self.record | {"arguments": saved | {ACTION_BINS: repr(bins)}},
            builder=dataclasses.replace(self.builder, arguments=arguments),
            quirks=dataclasses.replace(self.quirks, action_bins=bins),
            _instance_trains_next=False,
        )

    def redrawn(self, draw: int) -> "Source":
        """Built again, from other random numbers."""
        with silenced():
            return Source(self.name, self.builder.maker, self.arguments, self.record, self.workspace, draw)

    # Its layout.

    @functools.cached_property
    def built(self) -> Snapshot:
        """Its attributes before any step."""
        return snapshot(self._template)

    @functools.cached_property
    def has_random_layout(self) -> bool:
        """Only one that used a generator is built again to see."""
        varying, draw = self.builder.varying, self.draw
        return bool(self.draws and (varying([draw, draw + 1]) or varying([draw, *OTHER_DRAWS], seconds=0.2)))

    def restore(self, saved: Snapshot, is_drawn_alike: bool) -> None:
        """Take over a saved layout, where building does not give it again.

        `is_drawn_alike` says that it came from the same draws, so that only an edit could make them differ.
        """
        if self.is_instance or not (other := _among(differences(self.built, saved), self.built)):
            return
        same_draws = [self.draw] * (1 + len(OTHER_DRAWS))
        drawn = self.builder.varying(same_draws) if is_drawn_alike else self._drawn_attributes
        self._restored = _among(other, drawn)
        self.built = {**self.built, **self._restored}
        for env in (self.env, self._template):
            put_back(env, self._restored)

    @functools.cached_property
    def _drawn_attributes(self) -> set[str]:
        return self.builder.varying([self.draw, *OTHER_DRAWS])

    def _fix_first_reset_layout(self) -> None:
        """One that draws its layout at the first reset, and keeps it, has that reset before it is copied."""
        if self.is_shared or all(is_library(module_of(type(layer))) for layer in layers(self.env)):
            return
        with silenced():
            if keeps_its_first_draw(
                lambda: self.builder.build(self.draw)[0] if self.is_rebuilt else self.fresh(), self.quirks
            ):
                first_reset(self.env, self.quirks, self.draw)
                self._template, self.builder.resets_once = faithful_copy(self.env), True
                self.draws.used_generators = not self.is_instance

    # Sending it to another process, which can unpickle the environment only after it has imported the file.

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        if self.is_shared:
            raise pickle.PicklingError(f"{self.name} cannot be copied.")
        with self.workspace.in_own_folder():
            users_parts = cloudpickle.dumps((self.builder.maker, self._template))
        builder = dataclasses.replace(self.builder, maker=None)
        return vars(self) | {"env": None, "builder": builder, "_template": users_parts}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _instance_trains_next=False)
        with self.workspace.hosting(), fixed_draws(0):
            if file := self.workspace.file:
                os.chdir(file.path.parent)
                file.module()
            self.builder.maker, self._template = pickle.loads(state["_template"])


def _among(attributes: Snapshot, names: Container[str]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name in names}
