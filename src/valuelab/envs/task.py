"""An environment made ready to train on, grade against, save and watch."""

import abc
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from valuelab.envs.env_state import EnvState
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Simulator
from valuelab.envs.truth import Truth
from valuelab.mdp.findings import Finding


class Halted(Exception):
    """An environment was told to stop, and has, between two episodes."""


class Task(abc.ABC):
    name: str
    spaces: Spaces
    has_goal: bool
    notes: tuple[str, ...] = ()  # What was decided on the user's behalf.
    state = EnvState()

    @property
    @abc.abstractmethod
    def truth(self) -> Truth | None:
        """None where there is no model, or it is too large: grades are then sampled."""

    @abc.abstractmethod
    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> Simulator:
        """The environment for one run, not yet reset, with all of its randomness drawn from `rng`."""

    @abc.abstractmethod
    def make_env(self) -> gym.Env[Any, Any]:
        """A Gymnasium environment with this task's layout, statistics and step limit."""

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

    def for_seed(self, seed: int) -> "Task":
        """The task that one seed trains on."""
        return self

    def as_left_by(self, env: Simulator) -> "Task":
        """The task with whatever training in this simulator has changed, such as a wrapper's statistics."""
        return self

    def with_state(self, state: EnvState) -> "Task":
        """The task as a run left it."""
        return self

    def state_of(self, env: Simulator) -> EnvState:
        """What a checkpoint needs of a simulator, besides its arrays."""
        return EnvState()

    def restore(self, env: Simulator, state: EnvState) -> None:  # noqa: B027
        """Give that to a simulator that has not yet been reset."""

    def observed(self, observe: Literal["position", "full"] | None, tabular: bool) -> "Task":
        """The task as one agent sees it. Only a maze has a choice."""
        return self
