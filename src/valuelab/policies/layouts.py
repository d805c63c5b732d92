"""The ways in which a table can be laid out over an environment's observations."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.task import Task
from valuelab.policies.imported import ImportedPolicy

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """A place in the table is given by a key: a whole number along each axis."""

    task: Task
    shape: Shape
    low: Floats  # The key of the first place.
    keys: Callable[[Floats], Floats] = np.asarray  # From observations to their keys.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def shapes(self, with_values: bool) -> list[Shape]:
        """The shapes that a table of action values, or of actions, can have. The usual two come first."""
        if not with_values:
            return [self.shape, (self.size,)]
        actions = self.task.spaces.actions
        side_by_side = [(self.shape[0], self.shape[1] * actions)] if len(self.shape) == 2 else []
        return [(*self.shape, actions), (self.size, actions), (self.size * actions,), *side_by_side]

    def fits(self, shape: Shape, with_values: bool) -> bool:
        return _squeezed(shape) in map(_squeezed, self.shapes(with_values))

    def rows(self, keys: Floats) -> Ints:
        """Where each key comes in reading order, or −1 for one outside the table."""
        digits = keys - self.low
        inside = ((digits >= 0) & (digits < self.shape) & (digits == digits.round())).all(axis=1)
        rows = np.full(len(keys), -1)
        rows[inside] = np.ravel_multi_index(tuple(digits[inside].astype(int).T), self.shape)
        return rows

    def policy(self, table: Floats, name: str, order: Ints | None) -> ImportedPolicy:
        """The policy that looks observations up in a table with a row for each place."""

        def look_up(observations: Floats, _allowed: Bools) -> Floats:
            rows = self.rows(self.keys(observations))
            with np.errstate(all="ignore"):  # Whatever does not fit a float64 becomes infinite or NaN.
                found = np.array(table[rows], float)
            found[rows < 0] = np.nan
            return found

        return ImportedPolicy(name, self.task, look_up, order)


def layouts_of(views: Sequence[Task]) -> list[Layout]:
    """By the numbers of an observation, where they are all counted, and by the cells of a grid."""
    layouts = [by_numbers(task) for task in views if task.spaces.counted.all()]
    if not views[0].observe and (cells := by_cells(views[0])):
        layouts.append(cells)
    return layouts


def by_numbers(task: Task) -> Layout:
    """An axis for each number in an observation."""
    low, high = task.spaces.low, task.spaces.high
    return Layout(task, tuple(int(size) for size in high - low + 1), low)


def by_cells(task: Task) -> Layout | None:
    """Rows by columns; None where the environment has no grid."""
    if (positions := task.observed("position", tabular=False)).observe == "position":
        return by_numbers(positions)
    sketch = task.sketch
    if sketch is None or sketch.grid is None:
        return None
    shape = sketch.grid.letters.shape
    cells = np.column_stack(np.divmod(sketch.grid.cell, shape[1]))
    cell_of = dict(zip(map(tuple, sketch.observed_in().tolist()), cells.tolist(), strict=True))

    def keys(observations: Floats) -> Floats:
        return np.array([cell_of.get(tuple(seen), (-1, -1)) for seen in observations.tolist()], float)

    return Layout(task, shape, np.zeros(2), keys)


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
