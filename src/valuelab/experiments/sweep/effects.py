"""How the score depends on each thing that was varied, and on each pair."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.experiments.summary.statistics import Estimate, bootstrap, interquartile_mean
from valuelab.experiments.sweep.axes import is_numeric
from valuelab.experiments.sweep.table import Ledger

_MOST_LEVELS, _BINS = 12, 6


class Factor(NamedTuple):
    """A setting, with a value for each combination, or a rule, with one for each maze."""

    name: str
    is_rule: bool
    values: list[Any]
    bins: list[list[Any]]  # Its distinct values, one to a bin unless they are many numbers.
    places: Ints  # The bin of each value.


class Slice(NamedTuple):
    """The runs with one factor or two held within a bin."""

    combinations: Ints
    losses: Floats  # [combination, maze, seed]

    @property
    def scores(self) -> Floats:
        return interquartile_mean(self.losses.reshape(len(self.losses), np.prod(self.losses.shape[1:])))

    def best(self) -> tuple[int, Estimate]:
        place = int(self.scores.argmin())
        return int(self.combinations[place]), bootstrap(list(self.losses[place]))


def factors(ledger: Ledger) -> list[Factor]:
    """Those that took more than one value."""
    shape = ledger.shape
    found = [
        _factor(name, is_rule, [rows[number][name] for number in sorted(rows)])
        for is_rule, names, rows in (
            (False, shape.settings, ledger.settings),
            (True, shape.rules, ledger.rules),
        )
        for name in names
    ]
    return [factor for factor in found if len(factor.bins) > 1]


def held(ledger: Ledger, *bins: tuple[Factor, int]) -> Slice:
    kept = [np.ones(ledger.shape.combinations, bool), np.ones(ledger.shape.mazes, bool)]
    for factor, place in bins:
        kept[factor.is_rule] &= factor.places == place
    return Slice(np.flatnonzero(kept[0]), ledger.losses[np.ix_(*kept)])


def medians(ledger: Ledger, factor: Factor) -> Floats:
    """In each bin, the loss of the middling combination."""
    slices = (held(ledger, (factor, place)) for place in range(len(factor.bins)))
    return np.array([np.median(one.scores) for one in slices])


def by_effect(ledger: Ledger, found: Sequence[Factor]) -> list[Factor]:
    """First the factor that moves the middling combination most."""

    def effect(factor: Factor) -> float:
        losses = medians(ledger, factor)
        return float(np.ptp(losses)) if np.isfinite(losses).all() else np.inf

    return sorted(found, key=lambda factor: -effect(factor))


def best_by_pair(ledger: Ledger, rows: Factor, columns: Factor) -> Floats:
    """The least loss in each pair of bins; NaN where a search tried nothing."""
    table = np.full((len(rows.bins), len(columns.bins)), np.nan)
    for row, column in np.ndindex(table.shape):
        if (runs := held(ledger, (rows, row), (columns, column))).losses.size:
            table[row, column] = runs.scores.min()
    return table


def _factor(name: str, is_rule: bool, values: list[Any]) -> Factor:
    levels = sorted(set(values)) if is_numeric(values) else list(dict.fromkeys(values))
    count = _BINS if is_numeric(values) and len(levels) > _MOST_LEVELS else len(levels)
    bins = [[levels[place] for place in part] for part in np.array_split(range(len(levels)), count)]
    place_of = {level: place for place, members in enumerate(bins) for level in members}
    return Factor(name, is_rule, values, bins, np.array([place_of[value] for value in values]))
