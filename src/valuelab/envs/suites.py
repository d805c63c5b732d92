"""Suites of environments from other packages, whose ids Gymnasium knows only once they are registered."""

import importlib
import importlib.util
from typing import NamedTuple

import gymnasium as gym

from valuelab.errors import ValuelabError


class Suite(NamedTuple):
    prefixes: tuple[str, ...]  # Of its ids.
    package: str  # Its name for pip too.
    module: str
    register: str | None = None  # The module's function, where importing it is not enough.
    step_limit: int | None = None  # Where it has none, and its games outlast the usual cut.
    least_prize: float | None = None  # What a success pays at the least.
    zoom: int = 1  # For its frames, where a cell is one pixel.

    def load(self, name: str) -> None:
        """Register its ids, of which `name` is wanted."""
        if importlib.util.find_spec(self.package) is None:
            raise ValuelabError(f"{name} needs a package that is missing: pip install {self.package}")
        module = importlib.import_module(self.module)
        if self.register and not any(key.startswith(self.prefixes) for key in gym.registry):
            getattr(module, self.register)()


SUITES = (
    Suite(("MiniGrid-", "BabyAI-"), "minigrid", "minigrid", least_prize=0.1),
    Suite(("MinAtar/",), "minatar", "minatar.gym", "register_envs", step_limit=5000, zoom=32),
)


def suite_of(name: str) -> Suite | None:
    """In any case, so that a misspelt id is told the right one."""
    matching = (suite for suite in SUITES for one in suite.prefixes if name.lower().startswith(one.lower()))
    return next(matching, None)
