"""What a sweep ranks by. Each measure is a loss: lower is better, and a failure is infinite."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from valuelab.experiments.summary.results import shortfall
from valuelab.experiments.summary.statistics import Estimate, rounded


class Measure(NamedTuple):
    name: str
    meaning: str
    columns: tuple[str, ...]
    formula: Callable[..., float]
    sign: int = 1  # A loss times this is the figure that is shown.
    unit: str = ""

    def loss(self, row: Mapping[str, Any]) -> float:
        """Of a run's row in the table."""
        figures = [row[column] for column in self.columns]
        if row["failed"] or None in figures:
            return math.inf
        return rounded(self.formula(*figures))

    def shown(self, loss: Estimate) -> Estimate:
        value, *ends = (self.sign * part + 0.0 for part in loss)
        return Estimate(value, *ends[:: self.sign])

    @property
    def caption(self) -> str:
        unit = f" in {self.unit}" if self.unit else ""
        return f"{self.name}{unit} ({'lower' if self.sign > 0 else 'higher'} is better)"


def _percent_short(score: float, best: float) -> float:
    return 100 * shortfall(score, best)


_ALL = (
    Measure("gap", "the optimal value less that of the greedy policy", ("gap",), float),
    Measure(
        "return",
        "the plain sum of rewards, which needs no optimum and does not depend on γ",
        ("mean_return",),
        lambda score: -score,
        sign=-1,
    ),
    Measure(
        "value shortfall",
        "how far the value falls short of each maze's own optimum, so that mazes count alike",
        ("value", "optimal_value"),
        _percent_short,
        unit="%",
    ),
    Measure(
        "return shortfall",
        "how far the plain return falls short of each maze's best, which does not depend on γ",
        ("mean_return", "optimal_return"),
        _percent_short,
        unit="%",
    ),
)
MEASURES = {measure.name: measure for measure in _ALL}


def measure_for(has_optimum: bool, varies_gamma: bool, varies_rules: bool) -> str:
    """Values at different γ are not comparable, and nor are gaps in different mazes."""
    if has_optimum and varies_rules:
        return "return shortfall" if varies_gamma else "value shortfall"
    return "gap" if has_optimum and not varies_gamma else "return"
