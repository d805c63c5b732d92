"""What an experiment returns: its figures beside the book's, and what to draw."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from valuelab.arrays import Floats, Ints

_ROUNDING = 0.05  # The book prints exact values to one decimal at most.
_READING = 0.1  # A figure read from a plot is taken to be right to within this share of itself.
_STANDARD_ERRORS = 3
_RESAMPLES = 200

# The book's ε and α never change.
AS_IN_THE_BOOK: dict[str, Any] = {
    "exploration": "epsilon-greedy",
    "epsilon_start": 0.1,
    "epsilon_end": 0.1,
    "patience": 0,
    "initial_value": 0,
    "trials": 0,
}


@dataclasses.dataclass(frozen=True)
class Claim:
    name: str
    ours: float
    published: float
    tolerance: float = _ROUNDING
    standard_error: float | None = None  # None where the published figure is exact.

    @classmethod
    def about(
        cls, name: str, by_seed: Floats | Ints, published: float, statistic: Callable[[Any], float] = np.mean
    ) -> Self:
        """A statistic of our seeds beside a figure read from a plot. Resampling the seeds gives its error."""
        rng = np.random.default_rng(0)
        error = float(np.std([statistic(rng.choice(by_seed, len(by_seed))) for _ in range(_RESAMPLES)]))
        tolerance = _READING * abs(published) + _STANDARD_ERRORS * error
        return cls(name, float(statistic(by_seed)), published, tolerance, error)

    @property
    def agrees(self) -> bool:
        return abs(self.ours - self.published) <= self.tolerance


def top_row(values: Floats, published: Sequence[float]) -> list[Claim]:
    pairs = enumerate(zip(values[0], published, strict=True))
    return [Claim(f"value of cell (0, {col})", float(ours), theirs) for col, (ours, theirs) in pairs]


@dataclasses.dataclass(frozen=True)
class Board:
    """An environment's grid, with any of these drawn on it."""

    caption: str
    env: str
    values: Floats | None = None  # [row, col]
    action_values: Floats | None = None  # [row, col, action]: each best action gets an arrow.
    routes: Mapping[str, Ints] = dataclasses.field(default_factory=dict)  # Cells, as row × cols + col.
    under_columns: str = ""  # A letter for each.


@dataclasses.dataclass(frozen=True)
class Chart:
    """A line for the mean of each label's seeds."""

    caption: str
    across: str
    x: Ints
    lines: Mapping[str, Floats | Ints]  # [seed, x]
    limits: tuple[float, float]
    level: tuple[str, float] | None = None  # A named height to read the lines against.


@dataclasses.dataclass(frozen=True)
class Replication:
    setting: str
    claims: Sequence[Claim]
    rows: Sequence[Sequence[Board | Chart]]
