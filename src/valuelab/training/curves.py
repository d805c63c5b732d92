"""How a run went, at up to fifty moments of its training."""

import csv
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats


class Point(NamedTuple):
    """One moment. The first five are totals since training began."""

    steps: float
    episodes: float
    returns: float
    updates: float
    losses: float
    gap: float
    epsilon: float


class Curves(NamedTuple):
    """One entry a moment, closer together early on. NaN stands for what is not known."""

    steps: Floats
    episodes: Floats
    mean_return: Floats  # Of the episodes that ended since the last moment, exploration included.
    gap: Floats  # Of the greedy policy at that moment; needs a model.
    epsilon: Floats
    loss: Floats  # The mean since the last moment.

    @classmethod
    def through(cls, points: Sequence[Point]) -> Self:
        table = np.array(points, float).reshape(-1, len(Point._fields))
        is_apart = np.diff(table[:, 0], append=np.inf) > 0  # One trial episode can pass several moments.
        steps, episodes, returns, updates, losses, gap, epsilon = table[is_apart].T
        return cls(
            steps, episodes, _recent_mean(returns, episodes), gap, epsilon, _recent_mean(losses, updates)
        )

    @classmethod
    def from_csv(cls, text: str) -> Self:
        """Columns are found by name. Raises a ValueError unless each is there, and holds numbers."""
        header, *rows = [row for row in csv.reader(text.splitlines()) if "".join(row).strip()] or [[]]
        names = [name.strip().lower() for name in header]
        if any(names.count(name) != 1 for name in cls._fields) or any(len(row) != len(names) for row in rows):
            raise ValueError(f"it needs the header {','.join(cls._fields)}, and those cells in each row")
        columns = map(names.index, cls._fields)
        curves = cls(*(np.array([float(row[at].strip() or "nan") for row in rows]) for at in columns))
        for totals in (curves.steps, curves.episodes):
            if not ((totals >= 0).all() and (totals < 2**60).all() and (np.diff(totals) >= 0).all()):
                raise ValueError("its steps and episodes must count up from 0")
        return curves

    def to_csv(self) -> str:
        rows = (
            ",".join("" if math.isnan(value) else repr(value).removesuffix(".0") for value in row)
            for row in np.transpose(self).tolist()
        )
        return "\n".join([",".join(self._fields), *rows, ""])


def _recent_mean(totals: Floats, counts: Floats) -> Floats:
    """The mean of what each moment added to the totals."""
    added = np.diff(counts, prepend=0)
    return np.diff(totals, prepend=0) / np.where(added > 0, added, np.nan)
