"""An optimal policy with its values: as text, as a table that `grade` reads back, and as pictures."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from valuelab.atomic import write_atomically
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.mdp.policy_map import PolicyMap, map_policy
from valuelab.mdp.solve import ModelSolution
from valuelab.mdp.verdict import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_FILE = "solution.csv"

_ARROWS = ("↖↑↗", "←·→", "↙↓↘")  # [rows down + 1][columns right + 1]
_MOST_LINES, _MOST_COLUMNS = 300, 40  # Of text.


class SolutionView:
    def __init__(self, task: Task, truth: Truth, solved: ModelSolution) -> None:
        self._task, self._truth, self._solved = task, truth, solved
        self._states = np.arange(solved.states)[truth.tabled]
        self._states = self._states[np.lexsort(truth.observed_in(self._states).T[::-1])]

    def as_text(self) -> str:
        """Arrows and values where there is a grid that fits, and otherwise a line a state."""
        grid = self._truth.grid
        if grid and grid.letters.shape[0] <= _MOST_LINES and grid.letters.shape[1] <= _MOST_COLUMNS:
            return self._grids()
        shown, header = self._states[:_MOST_LINES], [*self._place_names(), "action", "value"]
        names = map(self._task.spaces.action_set.name, self._solved.policy[shown].tolist())
        rows = [
            [*row[:-2], name, figure(row[-1], 6)] for row, name in zip(self._rows(shown), names, strict=True)
        ]
        more = len(self._states) - len(shown)
        return _aligned([header, *rows]) + f"\n… and {more:,} more, which --out saves." * (more > 0)

    def as_csv(self) -> str:
        spaces, q = self._task.spaces, self._solved.action_values[self._states].tolist()
        header = [*self._place_names(), "action", "value", *(f"q{n}" for n in range(spaces.actions))]
        rows = [row + values for row, values in zip(self._rows(self._states), q, strict=True)]
        if spaces.width == 1 and spaces.counted[0] and len(rows) == rows[-1][0] - rows[0][0] + 1:
            # Without its last states, as where they are goals, it would seem to be for a smaller environment.
            rest = range(rows[-1][0] + 1, int(min(spaces.high[0], rows[-1][0] + 10**6)) + 1)
            rows += [[state, *[""] * (len(header) - 1)] for state in rest]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *rows])
        return text.getvalue()

    def plot_policy(self) -> "Figure":
        from valuelab.views.policy import plot_policy

        subtitle = "The optimal policy" if self._truth.model.exact else "The inferred model's optimal policy"
        return plot_policy(self._map(), self._title, subtitle, self._task.failure)

    def plot_values(self) -> "Figure":
        from valuelab.views.values import plot_values

        return plot_values(self._map(), self._title)

    def save_into(self, folder: Path, plots: bool) -> None:
        write_atomically(folder / TABLE_FILE, self.as_csv())
        if plots and self._truth.grid:
            from valuelab.views.drawing.formats import png

            write_atomically(folder / "policy.png", png(self.plot_policy()))
            write_atomically(folder / "values.png", png(self.plot_values()))

    @property
    def _title(self) -> str:
        return f"{self._task.name}, γ {self._solved.gamma}"

    def _map(self) -> PolicyMap:
        truth, solved = self._truth, self._solved
        if truth.grid is None:
            raise ValuelabError(f"{self._task.name} has no grid to draw on. Save its table instead.")
        return map_policy(truth.model, truth.grid, solved.policy, solved.action_values)

    def _grids(self) -> str:
        drawn = self._map()
        parts = list(map(_board_as_text, drawn.boards))
        if drawn.stage.phase is not None:
            parts.append("E is an enemy, and · is a wait. At other phases the actions may differ.")
        if drawn.cells < self._solved.states:
            parts.append(
                "A cell has several states, and shows the one nearest the route. --out saves them all."
            )
        return "\n\n".join(parts)

    def _rows(self, states: Any) -> list[list[Any]]:
        """Each state's observation, action and value."""
        seen, solved = self._truth.observed_in(states), self._solved
        places = (seen if (seen % 1).any() else seen.astype(int)).tolist()
        actions = solved.policy[states] + self._task.spaces.action_set.first
        answers = zip(actions.tolist(), solved.values[states].tolist(), strict=True)
        return [[*place, *answer] for place, answer in zip(places, answers, strict=True)]

    def _place_names(self) -> list[str]:
        seen, grid = self._truth.observed_in(), self._truth.grid
        if seen.shape[1] == 1:
            return ["state"]
        is_cell_first = grid and np.array_equal(seen[:, :2].T, divmod(grid.cell, grid.letters.shape[1]))
        names = ["row", "col"] if is_cell_first else ["observation"]
        return names + [f"observation_{at + 1}" for at in range(len(names), seen.shape[1])]


def _board_as_text(board: PolicyMap) -> str:
    """Its arrows and then its values, under the name of its stage if it has one."""
    assert board.optimal_action_values is not None
    grid, stage = board.grid, board.stage
    acts, letters = board.action >= 0, grid.letters.view("S1").astype(str)
    if grid.stages and stage.phase is not None:
        letters.flat[grid.stages.enemies[stage.phase]] = "E"
    arrows = np.array([_ARROWS[down + 1][right + 1] for down, right in grid.moves])[board.action]
    arrows[stage.waits(grid)[np.arange(acts.size), board.action.ravel()].reshape(acts.shape)] = "·"
    best = np.fmax.reduce(board.optimal_action_values, axis=-1).tolist()
    values = np.array([[figure(value, 3) for value in row] for row in best])
    parts = [_aligned(np.where(acts, cells, letters).tolist(), " ") for cells in (arrows, values)]
    return "\n\n".join(filter(None, [str(stage).capitalize(), *parts]))


def _aligned(rows: list[list[Any]], gap: str = "  ") -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(gap.join(map(str.rjust, map(str, row), widths)) for row in rows)
