"""How a run went, at some dozens of points in its training."""

import csv
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats
from valuelab.mdp.grade import Grade, falls_short


class Point(NamedTuple):
    """The first five are totals since training began."""

    steps: float
    episodes: float
    returns: float
    updates: float
    losses: float
    gap: float
    epsilon: float
    greedy_return: float


class Curves(NamedTuple):
    """One entry a point, closer together early on. NaN stands for what is not known."""

    steps: Floats
    episodes: Floats
    mean_return: Floats  # Of the episodes that ended since the last point, exploration included.
    gap: Floats  # Of the greedy policy at that point; needs a model that is no estimate.
    epsilon: Floats
    loss: Floats  # The mean since the last point.
    greedy_return: Floats  # Of the greedy policy at that point: from such a model, or else from episodes.

    @classmethod
    def through(cls, points: Sequence[Point]) -> Self:
        table = np.array(points, float).reshape(-1, len(Point._fields))
        is_apart = np.diff(table[:, 0], append=np.inf) > 0  # An evaluation episode can pass several points.
        steps, episodes, returns, updates, losses, gap, epsilon, greedy_return = table[is_apart].T
        mean_return, loss = _recent_mean(returns, episodes), _recent_mean(losses, updates)
        return cls(steps, episodes, mean_return, gap, epsilon, loss, greedy_return)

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

    def points(self) -> list[Point]:
        """Points that give these curves again. The updates are not known, so each loss counts as one."""
        returns = np.nancumsum(self.mean_return * np.diff(self.episodes, prepend=0))
        totals = (
            self.steps,
            self.episodes,
            returns,
            np.cumsum(np.isfinite(self.loss)),
            np.nancumsum(self.loss),
        )
        return list(
            map(Point._make, np.transpose([*totals, self.gap, self.epsilon, self.greedy_return]).tolist())
        )

    def to_csv(self) -> str:
        rows = (
            ",".join("" if math.isnan(value) else repr(value).removesuffix(".0") for value in row)
            for row in np.transpose(self).tolist()
        )
        return "\n".join([",".join(self._fields), *rows, ""])


class Settling(NamedTuple):
    """When a run's greedy policy came near the optimum for good."""

    steps: float  # Infinite for never, and NaN for unknown.
    is_bound: bool = False  # It was near when first measured, so it may have needed far fewer steps.


def steps_to_settle(curves: Curves, grade: Grade, kept_step: int | None = None) -> Settling:
    """The first point from which the policy stays within 2% of the optimum, by the grade's own measure.

    A run that kept an earlier policy is followed up to that one. Sampled curves are too noisy to tell.
    """
    score, optimum = grade.score(), grade.optimum()
    if optimum is None or grade.optimal is None or not (grade.exact or np.isfinite(curves.gap).any()):
        return Settling(math.nan)
    if score is None or grade.is_poor or falls_short(score, optimum):
        return Settling(math.inf)
    scores = optimum - curves.gap if grade.judged_on == "value" else curves.greedy_return
    is_measured = np.isfinite(scores) | np.isfinite(curves.greedy_return)  # At γ 1 a loop has no value.
    if not is_measured.any():
        return Settling(math.nan)
    end = curves.steps[-1] if kept_step is None else kept_step
    is_measured &= curves.steps < end
    steps = [*curves.steps[is_measured], end]
    misses = np.flatnonzero([math.isnan(one) or falls_short(one, optimum) for one in scores[is_measured]])
    return Settling(float(steps[misses[-1] + 1])) if len(misses) else Settling(float(steps[0]), is_bound=True)


def _recent_mean(totals: Floats, counts: Floats) -> Floats:
    """The mean of what each point added to the totals."""
    added = np.diff(counts, prepend=0)
    return np.diff(totals, prepend=0) / np.where(added > 0, added, np.nan)
