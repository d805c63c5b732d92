"""An environment made ready to train on, grade against, save and watch.

A task says what it can do, and nothing else asks which kind it is. A new kind supplies the first section.
"""

import abc
import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.env_state import EnvState
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces, in_full
from valuelab.envs.steps import Simulator
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.mdp.findings import NEED_A_GOAL, NEED_A_MODEL, Finding
from valuelab.settings import Settings


class Halted(Exception):
    """An environment was told to stop, and has, between two episodes."""


class Task(abc.ABC):
    name: str
    spaces: Spaces
    has_goal: bool
    notes: tuple[str, ...] = ()  # What was decided on the user's behalf.
    goal_guess: str | None = None  # Where success had to be guessed, the sentence that grades then carry.
    why_no_model = "There is no model."  # Read only where `truth` is None.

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
    def record(self) -> tuple[dict[str, Any], Mapping[str, str | bytes]]:
        """How a run folder names this environment: an entry for its JSON, and any files by name."""

    # Opening it again.

    def changes_since(self, folder: Path, is_mended: bool = False) -> list[str]:
        """How it differs from what a folder was made with. `is_mended` allows for edits that fix a crash."""
        return []

    def is_untouched_since(self, folder: Path) -> bool:
        """Whether a shortcut shows that it has not changed, where `changes_since` would be slow."""
        return False

    # Variants of it.

    rules: Settings | None = None  # What a sweep can vary.
    observe: Literal["position", "full"] | None = None  # What agents see, where there is a choice.

    def hidden_by_position(self) -> str:
        """What an agent that observes its position alone cannot tell, as in "which badges are gone"."""
        return ""

    def with_rules(self, **changes: Any) -> "Task":
        return self

    def with_action_bins(self, bins: int) -> "Task":
        """Where continuous actions were given bins: the same with another number of them."""
        return self

    def observed(self, observe: Literal["position", "full"] | None, tabular: bool) -> "Task":
        """The task as one agent sees it."""
        return self

    def explored(self) -> "Task":
        """The task for a command that needs a model, where training does not wait for one to be inferred."""
        return self

    def for_seed(self, seed: int) -> "Task":
        """The task that one seed trains on."""
        return self

    # Running it.

    needs_own_process = False  # Its steps hold the GIL, and use the process's folder and generators.
    can_checkpoint = True  # Its simulator is all arrays. Otherwise a run resumes with a new episode.
    state = EnvState()

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        """Use simulators within this. A Python environment gets its own folder, generators and no window."""
        return contextlib.nullcontext()

    def training_simulator(
        self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool
    ) -> Simulator:
        """The one that a learner trains in. It may be a faster twin of the one that grades are played in."""
        return self.simulator(rng, indexer, needs_numbers)

    def state_of(self, env: Simulator) -> EnvState:
        """What a checkpoint needs of a simulator, besides its arrays."""
        return EnvState()

    def restore(self, env: Simulator, state: EnvState) -> None:  # noqa: B027
        """Give that to a simulator that has not yet been reset."""

    def as_left_by(self, env: Simulator) -> "Task":
        """The task with whatever training in this simulator has changed, such as a wrapper's statistics."""
        return self

    def with_state(self, state: EnvState) -> "Task":
        """The task as a run left it."""
        return self

    # Checking and showing it.

    failure = "ends the episode without a goal"  # What a policy does when it loses.
    failure_label = "end without a goal"  # The same after a count of cells, as in "18 loop, 2 …".

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """What is wrong with the environment; unless `thorough`, only what costs next to nothing to find."""
        return self.truth.findings(gamma, thorough) if self.truth else []

    def skipped_checks(self, found: set[str]) -> dict[str, list[str]]:
        """The codes of the checks that could not be made, by reason, given the codes that were found."""
        return {self.why_no_model: NEED_A_MODEL} if self.truth is None else self._skipped_goal_checks()

    def _skipped_goal_checks(self) -> dict[str, list[str]]:
        return {} if self.has_goal else {"No goal is known.": NEED_A_GOAL}

    @property
    def sketch(self) -> Truth | None:
        """What maps are drawn on: the truth, or else a model that is too rough to grade on."""
        return self.truth

    def whole_map(self) -> Truth | None:
        """The truth with states for the cells that no play reaches. None if there are none to be had."""
        return None

    def moves(self) -> list[tuple[int, int]]:
        """[action]: rows down and columns right. Empty where there is no grid."""
        return list(map(tuple, self.sketch.grid.moves.tolist())) if self.sketch and self.sketch.grid else []

    def example_observation(self) -> Any:
        """An observation in the form in which the environment gives it, with numbers in place of text."""
        return 0 if self.spaces.width == 1 else np.zeros(self.spaces.width, np.int64)

    def describe(self, observation: Floats) -> str:
        """An observation in the words of someone who is looking for it in their table."""
        numbers = in_full(observation)
        if len(numbers) > 1:
            return f"observation ({', '.join(numbers)})"
        if (truth := self.truth) and truth.grid:
            for state in np.flatnonzero(truth.observed_in()[:, 0] == observation[0])[:1]:
                return f"observation {numbers[0]}, cell {truth.describe(state)}"
        return f"observation {numbers[0]}"

    def hint(self, observation: Floats) -> Bools | None:
        """An action mask that the environment offers there as advice, and that rules nothing out."""
        return None

    def facts(self) -> dict[str, Any]:
        """What a report says of it, in place of its arguments and spaces."""
        return {}

    def picture(self) -> bytes | None:
        """How it looks before the first step, as a PNG."""
        return None

    def command_line(self, folder: Path | None) -> tuple[str, tuple[str, ...]] | None:
        """ENV and its `key=value` arguments, where its record is not enough. `folder` holds a run of it."""
        return None

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        """A Gymnasium environment that gives this task's observations and draws `rgb_array` frames."""
        raise ValuelabError(f"{self.name} draws no pictures of its own, so there is nothing to watch.")

    def game(self) -> Callable[[Path | None, float | None, int | None], float | None]:
        """A function of sprites, optimal return and seed that lets a person play, and gives their return."""
        raise ValuelabError(f"Only a maze can be played. To see {self.name}, train on it and use watch.")
