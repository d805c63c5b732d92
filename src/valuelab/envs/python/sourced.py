"""What the tasks that come from a Python environment share: their layout, and how they are kept."""

import json
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.fingerprint import FINGERPRINT_FILE
from valuelab.envs.names import DRAW_PER_SEED
from valuelab.envs.python.hosting.plain_env import PlainEnv
from valuelab.envs.python.hosting.rendering import RenderedEnv
from valuelab.envs.python.hosting.snapshot import Snapshot, holds_text
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.task import Task

GENERATORS = f"NumPy {np.__version__}, Gymnasium {gym.__version__}, Python {sys.version_info[:2]}"

_LONGEST_ATTRIBUTE = 2**20  # As JSON.
_ONE_DRAW = (
    "The environment draws at random when it is built, and every seed gets the same draw. "
    f"For one draw a seed, give --env-arg {DRAW_PER_SEED}=true, or that in env_args."
)


class SourcedTask(Task):
    def __init__(self, source: Source, exploring_seconds: float) -> None:
        self.source, self._exploring_seconds = source, exploring_seconds
        self._redrawn: dict[int, Task] = {}  # The latest only: a seed is rehearsed, and then trained.
        if not source.draws_per_seed and source.draws_when_built:
            self.notes += (_ONE_DRAW,)

    def for_seed(self, seed: int) -> Task:
        if not self.source.draws_per_seed or seed == self.source.draw:
            return self
        from valuelab.envs.python.resolve import task_of

        task = self._redrawn.get(seed) or task_of(self.source.redrawn(seed), self._exploring_seconds)
        self._redrawn = {seed: task}
        return task

    def make_env(self) -> gym.Env[Any, Any]:
        return gym.wrappers.TimeLimit(PlainEnv(self.source), self.spaces.max_steps)

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        return RenderedEnv(self.source)

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return self.source.record, {FINGERPRINT_FILE: self._fingerprint}

    def _take_fingerprint(self, attributes: Snapshot, **behaviour: Any) -> None:
        source, goal = self.source, self.source.quirks.goal
        kept = {
            name: value
            for name, value in attributes.items()
            if not holds_text(value) and len(json.dumps(value)) <= _LONGEST_ATTRIBUTE
        }
        parts: dict[str, Any] = {
            "goal": goal and str(goal),
            "max_steps": self.spaces.max_steps,
            "model": None,
            "steps": [],
            "settings": {},
            "code": {},
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "draw": source.draw,
            "built_with": None if source.is_instance else GENERATORS,
            "statistics": [],
            "attributes": kept,
        }
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in (parts | behaviour).items())
        self._fingerprint = "{\n" + ",\n".join(lines) + "\n}\n"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_redrawn": {}}
