"""Moments of a run, kept for the charts and for rewinding."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from valuelab.arrays import Ints
from valuelab.mdp.grade import Grade
from valuelab.state import Arrays
from valuelab.studio.boards import finite
from valuelab.studio.messages import Message
from valuelab.studio.optimum import Optimum
from valuelab.training.q_function import QFunction

MAX_MOMENTS, MAX_BYTES = 240, 128 * 2**20


@dataclasses.dataclass(frozen=True, eq=False)
class Moment:
    optimum: Optimum
    q_function: QFunction
    learned: Arrays | None  # None for the present, which is in the Q-function.
    tries: Ints
    steps: int
    episodes: int
    returns: float  # The sum over those episodes.
    grade: Grade
    epsilon: float
    cell: int

    @contextlib.contextmanager
    def recalled(self) -> Iterator[QFunction]:
        """The Q-function with this moment's values, until the block ends."""
        with contextlib.nullcontext() if self.learned is None else self.q_function.restored(self.learned):
            yield self.q_function


def with_moment(moments: Sequence[Moment], latest: Moment) -> list[Moment]:
    """Add a moment. If there are too many, drop those most crowded on the charts' logarithmic axis."""
    arrays = [latest.tries, *(latest.learned or {}).values()]
    room = np.clip(MAX_BYTES // (latest.optimum.bytes + sum(a.nbytes for a in arrays)), 4, MAX_MOMENTS)
    kept = [moment for moment in moments if moment.steps < latest.steps] + [latest]
    while len(kept) > room:
        places = np.log1p([moment.steps for moment in kept])
        del kept[1 + int((places[2:] - places[:-2]).argmin())]
    return kept


def moment_at(moments: Sequence[Moment], steps: int) -> Moment:
    return next((moment for moment in reversed(moments) if moment.steps <= steps), moments[0])


def curves(moments: Sequence[Moment]) -> Message:
    """A return is the mean over the episodes that ended since the moment before."""
    returns, (episodes, total) = [], (0, 0.0)
    for moment in moments:
        ended = moment.episodes - episodes
        returns.append(finite((moment.returns - total) / ended if ended else math.nan))
        episodes, total = moment.episodes, moment.returns
    gaps = [moment.grade.gap for moment in moments]
    return {"steps": [moment.steps for moment in moments], "return": returns, "gap": gaps}
