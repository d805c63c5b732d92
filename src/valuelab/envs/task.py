"""An environment made ready to train on, grade against, save and watch."""

import abc
import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces, describe
from valuelab.envs.steps import Simulator
from valuelab.mdp.findings import Finding, check_model
from valuelab.mdp.grade import Grader, grader_of
from valuelab.mdp.grid import Grid
from valuelab.mdp.model import Model

_QUICKLY_CHECKED = 400_000  # Outcomes.


@dataclasses.dataclass(frozen=True, eq=False)
class Truth:
    """An environment's model, and what an agent sees in each of its states. No learner reads this."""

    model: Model
    observations: Floats  # [observation, number]
    seen: Ints  # [state]: its entry in `observations`.
    grid: Grid | None

    def grader(self, gamma: float) -> Grader:
        return grader_of(self.model, gamma)

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """The faults that the model shows. In a large one they take a while to find."""
        if not thorough and self.model.next_state.size > _QUICKLY_CHECKED:
            return []
        return check_model(self.model, gamma, self.describe, self.grader(gamma).solution)

    def describe(self, state: int) -> str:
        if self.grid is None:
            return describe(self.observations[self.seen[state]])
        return describe(np.array(divmod(self.grid.cell[state], self.grid.letters.shape[1])))


class Halted(Exception):
    """An environment was told to stop, and has, between two episodes."""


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

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        """Use simulators within this. A Python environment gets its own folder, generators and no window."""
        return contextlib.nullcontext()

    @property
    def sketch(self) -> Truth | None:
        """What maps are drawn on: the truth, or else a model that is too rough to grade on."""
        return self.truth

    def example_observation(self) -> Any:
        """An observation in the form in which the environment gives it."""
        return 0 if self.spaces.width == 1 else np.zeros(self.spaces.width, np.int64)

    def observed(self, observe: Literal["position", "full"] | None, tabular: bool) -> "Task":
        """The task as one agent sees it. Only a maze has a choice."""
        return self
