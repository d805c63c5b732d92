"""A known model as a task: it is sampled at compiled speed, and grades are exact."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.env_state import EnvState, Masks
from valuelab.envs.indexer import MAX_TABLE, Indexer, fits_a_table
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, index, inline
from valuelab.mdp.model import Grid, Model
from valuelab.state import Unsaved, in_range
from valuelab.uniforms import Uniforms

_FEW = 8


@inline
def _mask_at(allowed: Bools | None, state: int) -> Bools | None:
    if allowed is None:
        return None
    mask: Bools = allowed[state]
    return mask


@inline
def _passed(thresholds: Floats, draw: float) -> int:
    """How many of these rising thresholds the draw reaches. A few are counted without branching."""
    low, high = 0, len(thresholds)
    while high - low > _FEW:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if draw >= thresholds[middle] else (low, middle)
    passed = low
    for at in range(low, high):
        passed += draw >= thresholds[index(at)]
    return passed


@compiled
class ModelSimulator(NamedTuple):
    """`rows`, `numbers` and `allowed` have entries for the two endings too, which nothing learns from."""

    next_state: Ints  # [state, action, outcome]
    reward: Floats
    thresholds: Floats  # [state, action, outcome − 1]: a draw passes as many as its outcome's number.
    starts: Ints
    start_thresholds: Floats
    rows: Ints
    numbers: Unsaved[Floats]
    allowed: Unsaved[Bools | None]
    won: int
    rng: Uniforms
    now: Ints

    def reset(self) -> None:
        draw = self.rng.random() if len(self.start_thresholds) else 0.0
        self.now[0] = self.starts[_passed(self.start_thresholds, draw)]

    def observe(self) -> Observation:
        state = index(self.now[0])
        return Observation(index(self.rows[state]), self.numbers[state], _mask_at(self.allowed, state))

    def step(self, action: int) -> tuple[float, bool, bool]:
        state, outcome = index(self.now[0]), 0
        if self.thresholds.shape[2]:
            outcome = _passed(self.thresholds[state, action], self.rng.random())
        self.now[0] = following = self.next_state[state, action, outcome]
        return self.reward[state, action, outcome], following >= self.won, False

    def succeeded(self) -> bool:
        return bool(self.now[0] == self.won)

    def is_sound(self, rows: int, actions: int) -> bool:
        return in_range(self.now, self.won)


class ModelTask(Task):
    kind = "model"  # In its record.

    def __init__(
        self,
        name: str,
        model: Model,
        grid: Grid | None = None,
        observations: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
        tabled: Ints | slice = slice(None),
    ) -> None:
        """`observations` is what an agent sees in each state: whole numbers from 0, each below its size.

        By default that is the state's (row, col) where there is a grid, and otherwise its number.
        """
        if observations is None and grid:
            observations, sizes = np.transpose(divmod(grid.cell, grid.letters.shape[1])), grid.letters.shape
        numbers = np.arange(model.states) if observations is None else observations
        seen = np.ascontiguousarray(np.reshape(numbers, (model.states, -1)), float)
        high = seen.max(axis=0) if sizes is None else np.ravel(sizes) - 1.0
        if high.shape != seen.shape[1:] or not np.all((seen >= 0) & (seen <= high) & (seen % 1 == 0)):
            raise ValuelabError("A model's observations must be whole numbers from 0, each below its size.")
        self.name, self.has_goal = name, model.has_goal
        self.spaces = Spaces(model.actions, 0 * high, high, high >= 0, high.shape, model.max_steps)
        self._truth = Truth(model, seen, np.arange(model.states), grid, tabled=tabled)
        self.state = EnvState(Masks.of(seen, model.allowed, is_complete=True))

    @property
    def truth(self) -> Truth:
        return self._truth

    def observed(self, observe: Literal["position", "full"] | None, tabular: bool) -> Task:
        spaces = self.spaces
        if tabular and not (spaces.estimated_bounds or fits_a_table(spaces.high + 1, spaces.actions)):
            raise ValuelabError(
                f"A table of {self.name}'s states and actions would pass the limit of {MAX_TABLE:,} entries. "
                "Use solve, or train dqn."
            )
        return self

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> ModelSimulator:
        model, starts = self.truth.model, np.flatnonzero(self.truth.model.start)
        numbers = np.pad(self.truth.observations, ((0, 2), (0, 0)))
        digits = numbers[:, : len(indexer.digits)].astype(int)
        rows = np.ravel_multi_index(tuple(digits.T), indexer.digits.tolist()) if digits.size else None
        return ModelSimulator(
            _fixed(model.next_state),
            _fixed(model.reward),
            _thresholds(model.chance),
            _fixed(starts),
            _thresholds(model.start[starts]),
            _fixed(np.zeros(len(numbers), int) if rows is None else rows),
            numbers,
            None if model.allowed.all() else np.pad(model.allowed, ((0, 2), (0, 0)), constant_values=True),
            model.won,
            Uniforms.of(rng),
            np.zeros(1, int),
        )

    def make_env(self) -> gym.Env[Any, Any]:
        return gym.wrappers.TimeLimit(_SimulatedEnv(self), self.spaces.max_steps)

    def record(self) -> tuple[dict[str, Any], Mapping[str, str | bytes]]:
        return {"kind": self.kind, "name": self.name}, {}


class BuiltInTask(ModelTask):
    """One that its name alone opens again."""

    kind = "textbook"

    def command_line(self, folder: Path | None) -> tuple[str, tuple[str, ...]]:
        return self.name, ()


class _SimulatedEnv(gym.Env[Any, Any]):
    """A task's simulator, run as plain Python. An ending has no observation, so it repeats the last."""

    def __init__(self, task: ModelTask) -> None:
        self._task, sizes = task, task.spaces.high.astype(int) + 1
        self._simulator = self._new_simulator()
        self.action_space = gym.spaces.Discrete(task.spaces.actions)
        is_one = len(sizes) == 1
        self.observation_space = gym.spaces.Discrete(sizes[0]) if is_one else gym.spaces.MultiDiscrete(sizes)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        if seed is not None:
            self._simulator = self._new_simulator()
        self._simulator.reset()
        self._state = self._simulator.observe()
        return self._shown({})

    def step(self, action: Any) -> Any:
        reward, terminated, _ = self._simulator.step(int(action))
        self._state = self._state if terminated else self._simulator.observe()
        observation, info = self._shown({"is_success": self._simulator.succeeded()})
        return observation, float(reward), bool(terminated), False, info

    def _new_simulator(self) -> ModelSimulator:
        rng = np.random.Generator(np.random.SFC64(self.np_random.integers(2**63)))
        return self._task.simulator(rng, Indexer.of(self._task.spaces), needs_numbers=True)

    def _shown(self, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        _, numbers, allowed = self._state
        mask = {} if allowed is None else {"action_mask": np.array(allowed, np.int8)}
        return int(numbers[0]) if len(numbers) == 1 else numbers.astype(np.int64), info | mask


def _thresholds(chance: Floats) -> Floats:
    """Running totals over the last axis. Scaling makes the last exactly 1, so no draw lands on padding."""
    totals = chance.cumsum(axis=-1)
    return _fixed(totals[..., :-1] / np.maximum(totals[..., -1:], 1e-300))


def _fixed(array: Any) -> NDArray[Any]:
    """A read-only view, which no checkpoint takes for changing state."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
