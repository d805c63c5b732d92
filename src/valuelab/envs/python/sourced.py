"""What the tasks that come from a Python environment share: their layout, and how they are kept."""

import abc
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.fingerprint import FINGERPRINT_FILE, Fingerprint, changes, read_fingerprint
from valuelab.envs.names import DRAW_PER_SEED
from valuelab.envs.python.hosting.inspection import is_taxi, layers
from valuelab.envs.python.hosting.plain_env import PlainEnv
from valuelab.envs.python.hosting.rendering import RenderedEnv
from valuelab.envs.python.hosting.snapshot import holds_text
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.spaces import flatten
from valuelab.envs.task import Task

GENERATORS = f"NumPy {np.__version__}, Gymnasium {gym.__version__}, Python {sys.version_info[:2]}"

_LONGEST_ATTRIBUTE = 2**20  # As JSON.
_ONE_DRAW = (
    "The environment draws at random when it is {}, and every seed gets the same draw. "
    f"For one draw a seed, give --env-arg {DRAW_PER_SEED}=true, or that in env_args."
)


class SourcedTask(Task):
    def __init__(self, source: Source, task_of: Callable[[Source], Task]) -> None:
        """`task_of` makes the task for another draw."""
        self.source, self.name, self._task_of = source, source.name, task_of
        self._redrawn: dict[int, Task] = {}  # The latest only: a seed is rehearsed, and then trained.

    def for_seed(self, seed: int) -> Task:
        if not self.source.draws_per_seed or seed == self.source.draw:
            return self
        self._redrawn = {seed: self._redrawn.get(seed) or self._task_of(self.source.redrawn(seed))}
        return self._redrawn[seed]

    def with_action_bins(self, bins: int) -> Task:
        return (
            self
            if bins == self.source.quirks.action_bins
            else self._task_of(self.source.with_action_bins(bins))
        )

    def make_env(self) -> gym.Env[Any, Any]:
        return gym.wrappers.TimeLimit(PlainEnv(self.source), self.spaces.max_steps)

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        return RenderedEnv(self.source)

    def hint(self, observation: Floats) -> Bools | None:
        return self._hints.get(observation.tobytes())

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in self.fingerprint.items())
        return self.source.record, {FINGERPRINT_FILE: "{\n" + ",\n".join(lines) + "\n}\n"}

    def changes_since(self, folder: Path, is_mended: bool = False) -> list[str]:
        saved = read_fingerprint(folder)
        return list(changes(saved, json.loads(json.dumps(self.fingerprint)), is_mended)) if saved else []

    @functools.cached_property
    def fingerprint(self) -> Fingerprint:
        source, goal = self.source, self.source.quirks.goal
        parts: dict[str, Any] = {
            "goal": goal and str(goal),
            "max_steps": self.spaces.max_steps,
            "model": None,
            "explored": None,
            "steps": [],
            "settings": {},
            "code": {},
            "sha256": None,
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "draw": source.draw,
            "built_with": None if source.is_instance else GENERATORS,
            "statistics": [],
        } | self._behaviour()
        parts["attributes"] = {
            name: value
            for name, value in parts["attributes"].items()
            if not holds_text(value) and len(json.dumps(value)) <= _LONGEST_ATTRIBUTE
        }
        return parts

    @abc.abstractmethod
    def _behaviour(self) -> dict[str, Any]:
        """Its `attributes`, and the other parts of a fingerprint that this kind of task has."""

    def _layout_notes(self) -> tuple[str, ...]:
        if self.source.draws_per_seed or not self.source.has_random_layout:
            return ()
        return (_ONE_DRAW.format("first reset" if self.source.builder.resets_once else "built"),)

    @functools.cached_property
    def _hints(self) -> dict[bytes, Bools]:
        """Taxi's masks, by the observation that its wrappers make of each state."""
        if not is_taxi(self.source.env):
            return {}
        hints = {}
        with self.source.workspace.exploring():
            *wrappers, taxi = layers(self.source.open().env)
            for state in taxi.P if taxi.action_space.n == self.spaces.actions else ():
                seen = state
                for wrapper in reversed(wrappers):
                    seen = wrapper.observation(seen) if isinstance(wrapper, gym.ObservationWrapper) else seen
                hints[flatten(seen).tobytes()] = taxi.action_mask(state) > 0
        return hints

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_redrawn": {}}
