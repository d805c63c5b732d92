"""How the score depends on each thing that was varied, and on each pair."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.experiments.summary.statistics import Aggregate, bootstrap, combined
from valuelab.experiments.sweep.axes import is_numeric
from valuelab.experiments.sweep.table import ResultsTable

_MOST_LEVELS, _BINS = 12, 6
_LACKING = -1  # The combination's agent has no such setting.


class Factor(NamedTuple):
    """A setting, with a value for each combination, or a rule, with one for each maze."""

    name: str
    is_rule: bool
    values: list[Any]
    bins: list[list[Any]]  # Its distinct values, one to a bin unless they are many numbers.
    places: Ints  # The bin of each value, or _LACKING.

    def span_of(self, combination: int) -> tuple[int, int]:
        """Its first and last bin. It is in all the bins of a rule, and of a setting that its agent lacks."""
        if self.is_rule or (place := int(self.places[combination])) == _LACKING:
            return 0, len(self.bins) - 1
        return place, place


class Slice(NamedTuple):
    """The runs with one factor or two held within a bin."""

    combinations: Ints
    losses: Floats  # [combination, maze, seed]

    @property
    def scores(self) -> Floats:
        return combined(self.losses.swapaxes(0, 1))

    def best(self) -> tuple[int, Aggregate]:
        place = int(self.scores.argmin())
        return int(self.combinations[place]), bootstrap(list(self.losses[place]))


def factors(table: ResultsTable) -> list[Factor]:
    """Those that took more than one value."""
    shape = table.shape
    found = [
        _factor(name, is_rule, [rows[number].get(name) for number in sorted(rows)])
        for is_rule, names, rows in (
            (False, shape.settings, table.settings),
            (True, shape.rules, table.rules),
        )
        for name in names
    ]
    return [factor for factor in found if len(factor.bins) > 1]


def runs_within(table: ResultsTable, *bins: tuple[Factor, int], with_lacking: bool = False) -> Slice:
    kept = [np.ones(table.shape.combinations, bool), np.ones(table.shape.mazes, bool)]
    for factor, place in bins:
        kept[factor.is_rule] &= (factor.places == place) | (with_lacking & (factor.places == _LACKING))
    return Slice(np.flatnonzero(kept[0]), table.losses[np.ix_(*kept)])


def medians(table: ResultsTable, factor: Factor) -> Floats:
    """In each bin, the loss of the middling combination."""
    slices = (runs_within(table, (factor, place)) for place in range(len(factor.bins)))
    return np.array([np.median(one.scores) for one in slices])


def by_effect(table: ResultsTable, found: Sequence[Factor]) -> list[Factor]:
    """First the factor that moves the middling combination most."""

    def effect(factor: Factor) -> float:
        losses = medians(table, factor)
        return float(np.ptp(losses)) if np.isfinite(losses).all() else np.inf

    return sorted(found, key=lambda factor: -effect(factor))


def best_by_pair(table: ResultsTable, rows: Factor, columns: Factor) -> Floats:
    """The least loss in each pair of bins; NaN where a search tried nothing."""
    least = np.full((len(rows.bins), len(columns.bins)), np.nan)
    for row, column in np.ndindex(least.shape):
        if (runs := runs_within(table, (rows, row), (columns, column), with_lacking=True)).losses.size:
            least[row, column] = runs.scores.min()
    return least


def _factor(name: str, is_rule: bool, values: list[Any]) -> Factor:
    levels = [value for value in dict.fromkeys(values) if value is not None]
    count = max(1, len(levels))  # A search may never have tried the agent that has this setting.
    if is_numeric(levels):
        levels, count = sorted(levels), _BINS if count > _MOST_LEVELS else count
    bins = [[levels[place] for place in part] for part in np.array_split(range(len(levels)), count)]
    place_of = {level: place for place, members in enumerate(bins) for level in members}
    return Factor(name, is_rule, values, bins, np.array([place_of.get(value, _LACKING) for value in values]))
