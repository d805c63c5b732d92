"""A finished run: what was learned, how good it is, and how it got there."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import gymnasium as gym
import numpy as np

from valuelab.agents.base import Agent
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.env_state import EnvState
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.grading.policy import sample_action
from valuelab.mdp.grade import Grade
from valuelab.mdp.verdict import verdict
from valuelab.state import Arrays
from valuelab.training.curves import Curves
from valuelab.training.policy import TRIES, LearnedPolicy
from valuelab.training.users_policy import new_policy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from valuelab.mdp.policy_map import PolicyMap

LARGEST = 1e300  # Sums and pictures of larger figures overflow. A run diverges long before them.

Status = Literal["finished", "interrupted", "diverged", "crashed"]


class Generators(NamedTuple):
    """All of a run's randomness. Each part has its own stream, so what one draws never affects another."""

    env: np.random.Generator
    learner: np.random.Generator
    actor: np.random.Generator
    grading: np.random.Generator
    curves: np.random.Generator

    @classmethod
    def of(cls, seed: int) -> Self:
        children = np.random.SeedSequence(seed).spawn(len(cls._fields))
        return cls(*(np.random.Generator(np.random.SFC64(child)) for child in children))


class Outcome(NamedTuple):
    seed: int
    status: Status
    problem: str | None  # Why a run diverged or crashed.
    steps: int
    episodes: int
    successes: int  # Training episodes that reached a goal.
    train_seconds: float
    kept_step: int | None = None  # Where an earlier policy was kept in place of the last: its step.


@dataclasses.dataclass(eq=False, repr=False)
class Run:
    agent: Agent
    spaces: Spaces
    outcome: Outcome
    grade: Grade
    curves: Curves
    learned: Arrays
    source: Task | Callable[[], Task]  # A loaded run opens its environment only when it needs it.
    path: Path | None = None
    left: EnvState | None = None  # How training left the environment, unless the source already has that.

    def __repr__(self) -> str:
        return f"<Run of {self.agent.name}, seed {self.seed}, {self.steps:,} steps: {verdict(self.grade)}>"

    def _repr_html_(self) -> str:
        from valuelab.views.report.notebook import run_html

        return run_html(self)

    @property
    def seed(self) -> int:
        return self.outcome.seed

    @property
    def steps(self) -> int:
        return self.outcome.steps

    @property
    def episodes(self) -> int:
        return self.outcome.episodes

    @property
    def train_seconds(self) -> float:
        return self.outcome.train_seconds

    @functools.cached_property
    def task(self) -> Task:
        task = (self.source if isinstance(self.source, Task) else self.source()).for_seed(self.seed)
        return task.with_state(self.left) if self.left else task

    @property
    def env_state(self) -> EnvState:
        return self.left or self.task.state

    def make_env(self) -> gym.Env[Any, Any]:
        """A Gymnasium environment that is the one of the grade: its layout, statistics and step limit."""
        return self.task.make_env()

    @functools.cached_property
    def policy(self) -> LearnedPolicy:
        """Built from the run's own seed, so that a network gets back whatever it drew and did not save."""
        policy = new_policy(self.agent, self.spaces, Generators.of(self.seed).learner, TRIES in self.learned)
        policy.restore(self.learned)
        return policy

    @property
    def q_table(self) -> Floats:
        """The action values of every observation, indexed by its numbers and then by action."""
        return self.tabulate(self.policy.values)

    def tabulate(self, ask: Callable[[Floats], Any]) -> Floats:
        """Like `q_table`, for any function from [observation, number] to [observation, action]."""
        indexer = Indexer.of(self.spaces, self.agent.bins)
        if not indexer.spelt_rows or len(indexer.digits) < self.spaces.width:
            raise ValuelabError(
                "There are too many observations for one table. "
                "In Python, run.values(observation) or run.probabilities(observation) answers for one."
            )
        digits = np.indices(indexer.digits.tolist()).reshape(self.spaces.width, -1).T
        centres = self.spaces.low + (digits + 0.5 * ~self.spaces.counted) / indexer.scale
        return np.reshape(ask(np.ascontiguousarray(centres)), (*indexer.digits, self.spaces.actions))

    def values(self, observation: Any) -> Floats:
        """The learned value of each action."""
        numbers = self.spaces.checked(observation)
        return self.policy.values(np.array([numbers]))[0]

    def allowed(self, observation: Any) -> Bools:
        """The action mask that comes with this observation. It is an error if that cannot be known."""
        return self.env_state.masks.allowed(self.spaces.checked(observation), self.spaces.actions)

    def probabilities(self, observation: Any, action_mask: Any = None) -> Floats:
        """The probability that `act` takes each action."""
        choice = self._choice(observation, action_mask)
        return np.asarray(choice if choice.ndim else np.arange(self.spaces.actions) == choice, float)

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """The policy's action, among those allowed, in the form that the environment takes.

        With action values it is greedy, the lowest on ties.
        """
        return self.spaces.action_set.own(sample_action(self._choice(observation, action_mask), self._rng))

    def _choice(self, observation: Any, action_mask: Any) -> Any:
        allowed = self.allowed(observation) if action_mask is None else self._given_mask(action_mask)
        return self.policy.decide(self.spaces.checked(observation)[None], allowed[None])[0]

    def _given_mask(self, action_mask: Any) -> Bools:
        actions = self.spaces.action_set
        with contextlib.suppress(TypeError, ValueError):
            if (allowed := actions.allowed(action_mask)).any():
                return allowed
        each = " for each part" * (len(actions.sizes) > 1)
        raise ValuelabError(f"An action mask has {sum(actions.sizes)} entries, at least one of them 1{each}.")

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return Generators.of(self.seed).actor

    def tries_at(self, observations: Floats) -> Ints | None:
        """[observation, action]: how often training took that action there, if that was counted."""
        return self.learned[TRIES][self.policy.rows(observations)] if TRIES in self.learned else None

    def summary(self) -> dict[str, Any]:
        """The run's entry in a command's JSON."""
        path = str(self.path) if self.path else None
        return {"agent": self.agent.name, **self.outcome._asdict(), "path": path, **self.grade.as_dict()}

    def save(self, path: str | os.PathLike[str], plots: bool = True) -> Path:
        """Write the run into a new or empty folder, which `load` reads."""
        from valuelab.training.saving import save_as

        self.path = save_as(self, Path(path))
        if plots:
            from valuelab.views.runs import save_run_pictures

            save_run_pictures(self, self.path)
        return self.path

    def export(self, format: str | None = None, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the values as "numpy", "torch" or "onnx", and beside them the Python that uses the file."""
        from valuelab.export.files import export

        return export(self, format, out)

    def policy_map(self, *, key: bool | None = None, phase: int | None = None) -> "PolicyMap":
        """The route and each cell's arrow, values and marks. An arrow is the likeliest action.

        In a maze, `key` and `phase` choose whether the key is held and where the patrols are.
        """
        from valuelab.mdp.policy_map import map_policy

        truth = self.task.sketch
        if truth is None or truth.grid is None:
            raise ValuelabError(f"{self.task.name} has no grid with a model to draw on. Use plot_curves().")
        values = self.policy.values(truth.observations)[truth.seen] if self.agent.has_values else None
        has_optimum = self.task.truth and not truth.is_estimate and self.grade.optimal_return is not None
        solution = truth.grader(self.agent.gamma).solution if has_optimum else None
        tries = self.tries_at(truth.observations)
        visited = None if tries is None else (tries.sum(axis=1) > 0)[truth.seen]
        optimal = solution.action_values if solution else None
        return map_policy(
            truth.model, truth.grid, self.policy.on_model(truth), optimal, values, visited, key, phase
        )

    # Matplotlib loads only when a picture is asked for.

    def plot_policy(self, *, key: bool | None = None, phase: int | None = None) -> "Figure":
        from valuelab.views import runs

        return runs.policy(self, self.policy_map(key=key, phase=phase))

    def plot_values(self, *, key: bool | None = None, phase: int | None = None) -> "Figure":
        from valuelab.views import runs

        return runs.values(self, self.policy_map(key=key, phase=phase))

    def plot_action_values(self, *, key: bool | None = None, phase: int | None = None) -> "Figure":
        from valuelab.views import runs

        return runs.action_values(self, self.policy_map(key=key, phase=phase))

    def plot_curves(self) -> "Figure":
        from valuelab.views import runs

        return runs.curves({self.agent.name: [self]})
