"""An environment made ready to train on, grade against, save and watch."""

import abc
import dataclasses
import functools
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Simulator
from valuelab.mdp.findings import Finding
from valuelab.mdp.grade import Grader
from valuelab.mdp.grid import Grid
from valuelab.mdp.model import Model


@dataclasses.dataclass(frozen=True, eq=False)
class Truth:
    """An environment's model, and what an agent sees in each of its states. No learner reads this."""

    model: Model
    observations: Floats  # [observation, number]
    seen: Ints  # [state]: its entry in `observations`.
    grid: Grid | None

    def grader(self, gamma: float) -> Grader:
        return _grader(self.model, gamma)


_grader = functools.lru_cache(maxsize=4)(Grader)


class Task(abc.ABC):
    name: str
    spaces: Spaces
    has_goal: bool
    notes: tuple[str, ...] = ()  # What was decided on the user's behalf.

    @property
    @abc.abstractmethod
    def truth(self) -> Truth | None:
        """None where there is no model, or it is too large: grades are then sampled."""

    @abc.abstractmethod
    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> Simulator:
        """The environment for one run, not yet reset, with all of its randomness drawn from `rng`."""

    @abc.abstractmethod
    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        """A Gymnasium environment that gives this task's observations and draws `rgb_array` frames."""

    @abc.abstractmethod
    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        """How a run folder names this environment: an entry for its JSON, and any text files by name."""

    @abc.abstractmethod
    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """What is wrong with the environment; unless `thorough`, only what costs next to nothing to find."""

    def observed(self, observe: Literal["position", "full"] | None, tabular: bool) -> "Task":
        """The task as one agent sees it. Only a maze has a choice."""
        return self
