"""Moments of a run, kept for rewinding."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from valuelab.arrays import Ints
from valuelab.maze.layout import Maze
from valuelab.mdp.grade import finite
from valuelab.state import Arrays
from valuelab.studio.boards import SolvedMaze
from valuelab.studio.messages import Message
from valuelab.training.curves import Curves, Point
from valuelab.training.policy import LearnedPolicy

MAX_MOMENTS, MAX_BYTES = 240, 128 * 2**20
_FEWEST_MOMENTS = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Moment:
    optimum: SolvedMaze
    policy: LearnedPolicy
    learned: Arrays | None  # None for the present, which is in the policy.
    tries: Ints | None
    point: Point
    cell: int

    @property
    def steps(self) -> int:
        return int(self.point.steps)


def with_moment(moments: Sequence[Moment], latest: Moment) -> list[Moment]:
    """Add a moment. If there are too many, drop those most crowded on the charts' logarithmic axis."""
    now = latest.steps, latest.optimum.maze
    kept = [moment for moment in moments if (moment.steps, moment.optimum.maze) != now] + [latest]
    while len(kept) > MAX_MOMENTS or (len(kept) > _FEWEST_MOMENTS and _bytes(kept) > MAX_BYTES):
        places = np.log1p([moment.point.steps for moment in kept])
        del kept[1 + int((places[2:] - places[:-2]).argmin())]
    return kept


def moment_at(moments: Sequence[Moment], steps: int, maze: Maze | None = None) -> Moment:
    """The last one by so many steps: in that maze, if one is left."""
    earlier = [moment for moment in moments if moment.steps <= steps] or moments[:1]
    return next((moment for moment in reversed(earlier) if moment.optimum.maze == maze), earlier[-1])


def charts(curves: Curves) -> Message:
    lines = {"steps": curves.steps, "return": curves.mean_return, "gap": curves.gap}
    return {name: list(map(finite, values.tolist())) for name, values in lines.items()}


def _bytes(moments: Sequence[Moment]) -> int:
    """Each is taken to be as large as the last. Those between two edits share an optimum."""
    last = moments[-1]
    each = sum(array.nbytes for array in [last.tries, *(last.learned or {}).values()] if array is not None)
    return each * len(moments) + last.optimum.bytes * len({moment.optimum for moment in moments})
