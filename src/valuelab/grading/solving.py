"""The optimum of an environment, laid out by observation as a run's `q_table` is."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Floats, Ints
from valuelab.atomic import new_folder
from valuelab.envs.indexer import Indexer
from valuelab.envs.names import with_reserved
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.grading.grade import optimum_of
from valuelab.mdp import solve as solver
from valuelab.mdp.grade import Grade

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from valuelab.views.solution import SolutionView

_ASSUMED = "Each move always did the same when it was tried, so the environment is taken to be deterministic."
_SUMMARY = ("optimal_value", "optimal_return", "states", "solve_seconds", "exact", "intervals", "note")


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    gamma: float
    optimal_value: float | None  # None where the step limit keeps exploring from all that it depends on.
    optimal_return: float
    states: int
    solve_seconds: float
    exact: bool
    intervals: dict[str, tuple[float, float]]
    note: str | None
    _by_state: solver.ModelSolution = dataclasses.field(repr=False)
    _task: Task = dataclasses.field(repr=False)
    _truth: Truth = dataclasses.field(repr=False)

    @functools.cached_property
    def values(self) -> Floats:
        """Indexed by an observation's numbers. NaN where no agent comes to act."""
        return self._table.of(self._by_state.values, np.nan)

    @functools.cached_property
    def action_values(self) -> Floats:
        """Like `values`, and then by action; −inf where that is not allowed."""
        return self._table.of(self._by_state.action_values, np.nan)

    @functools.cached_property
    def policy(self) -> Ints:
        """Like `values`: a best action, counted from 0, or −1 where no agent comes to act."""
        return self._table.of(self._by_state.policy, -1)

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SUMMARY}

    def as_text(self) -> str:
        """The policy and its values, to print."""
        return self._view.as_text()

    def plot_policy(self) -> "Figure":
        return self._view.plot_policy()

    def plot_values(self) -> "Figure":
        return self._view.plot_values()

    def save(self, folder: str | os.PathLike[str], plots: bool = True) -> Path:
        """Write solution.csv and, for a grid, pictures. If the folder is in use, one is made within it."""
        made = new_folder(Path(folder), f"{self._task.name}-solution")
        self._view.save_into(made, plots)
        return made

    @functools.cached_property
    def _table(self) -> "ObservationTable":
        return ObservationTable(self._task.name, self._task.spaces, self._truth)

    @functools.cached_property
    def _view(self) -> "SolutionView":
        from valuelab.views.solution import SolutionView

        return SolutionView(self._task, self._truth, self._by_state)


def solve(
    env: EnvLike = "forest",
    gamma: float = 0.99,
    env_args: Mapping[str, Any] | None = None,
    *,
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
) -> Solution:
    """The optimal values and policy. Where the model is an estimate, the optima have intervals."""
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    task = open_task(env, env_args).explored().observed("full", tabular=False)
    if (truth := task.truth) is None:
        raise ValuelabError(f"There is no model of {task.name} to solve. {task.why_no_model}")
    solved = solver.solve(truth.model, gamma)
    optima = Grade(optimal_value=solved.optimal_value, optimal_return=solved.optimal_return)
    if not truth.model.exact:
        optima = _inferred_optima(task, truth, solved.gamma)
    assert optima.optimal_return is not None
    figures = optima.optimal_value, optima.optimal_return, solved.states, solved.solve_seconds
    standing = truth.model.exact, optima.intervals, optima.note
    return Solution(solved.gamma, *figures, *standing, solved, task, truth)


def _inferred_optima(task: Task, truth: Truth, gamma: float) -> Grade:
    with task.hosting():
        optimum = optimum_of(truth, gamma)
    if optimum is None:
        raise ValuelabError(
            f"There is no model of {task.name} to solve: the one that was inferred did not predict its "
            "steps. Its observation may hide part of its state. Try valuelab check."
        )
    optima = dataclasses.replace(optimum.judge(Grade()), note=None if optimum.value else optimum.note)
    return dataclasses.replace(optima, intervals={}).noting(_ASSUMED) if optimum.is_certain else optima


class ObservationTable:
    """Where each of a model's states lies in a table over the observations."""

    def __init__(self, name: str, spaces: Spaces, truth: Truth) -> None:
        self._name, self._spaces, self._truth = name, spaces, truth

    def of(self, by_state: NDArray[Any], elsewhere: float) -> NDArray[Any]:
        """From [state, …] to [number, number, …]."""
        table = np.full((*self.shape, *by_state.shape[1:]), elsewhere, by_state.dtype)
        tabled = self._truth.tabled
        table[tuple(place[tabled] for place in self.places)] = by_state[tabled]
        return table

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        if not self._indexer.spelt_rows or len(self._indexer.digits) < self._spaces.width:
            raise ValuelabError(f"{self._name} has too many observations for one table. Use vl.grade.")
        return tuple(self._indexer.digits.tolist())

    @functools.cached_property
    def places(self) -> tuple[Ints, ...]:
        """[number][state]"""
        indexer, truth, last = self._indexer, self._truth, np.subtract(self.shape, 1)
        digits = np.floor((truth.observed_in() - indexer.low) * indexer.scale).astype(int)
        places = tuple(digits.clip(0, last).T)
        rows = np.ravel_multi_index(places, self.shape)[truth.tabled]
        if len(np.unique(rows)) < len(rows):
            raise ValuelabError(
                f"The states of {self._name} do not each have an observation of their own within its space, "
                "so their values make no table. Use vl.grade."
            )
        return places

    @functools.cached_property
    def _indexer(self) -> Indexer:
        return Indexer.of(self._spaces)
