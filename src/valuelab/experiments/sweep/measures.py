"""What a sweep ranks by. Each measure is a loss: lower is better, and a failure is infinite."""

import math
from collections.abc import Callable
from typing import NamedTuple

from valuelab.experiments.summary.results import shortfall
from valuelab.experiments.summary.statistics import Aggregate, rounded
from valuelab.mdp.grade import Grade


class Measure(NamedTuple):
    name: str
    meaning: str
    formula: Callable[[Grade], float | None]  # None for a grade that it cannot judge.
    sign: int = 1  # A loss times this is the figure that is shown.
    unit: str = ""

    def loss(self, grade: Grade | None) -> float:
        """A run that failed has no grade. NaN where this measure cannot judge the run."""
        loss = math.inf if grade is None else self.formula(grade)
        return math.nan if loss is None else rounded(loss)

    def shown(self, loss: Aggregate) -> Aggregate:
        value, *ends = (self.sign * part + 0.0 for part in loss)
        return Aggregate(value, *ends[:: self.sign])

    @property
    def caption(self) -> str:
        unit = f" in {self.unit}" if self.unit else ""
        return f"{self.name}{unit} ({'lower' if self.sign > 0 else 'higher'} is better)"


def _percent_short(score: float | None, best: float | None) -> float | None:
    return None if score is None or best is None else 100 * shortfall(score, best)


_GAP = Measure(
    "gap",
    "the optimal value minus the value of the learned policy",
    lambda grade: grade.gap if grade.judged_on == "value" else None,
)
_RETURN = Measure(
    "return",
    "the plain sum of rewards within the step limit, which does not depend on γ",
    lambda grade: None if grade.mean_return is None else -grade.mean_return,
    sign=-1,
)
_VALUE_SHORTFALL = Measure(
    "value shortfall",
    "how far the value falls short of each maze's own optimum, so that each maze counts equally",
    lambda grade: _percent_short(grade.value, grade.optimal_value) if grade.judged_on == "value" else None,
    unit="%",
)
_RETURN_SHORTFALL = Measure(
    "return shortfall",
    "how far the plain return falls short of each maze's best, which does not depend on γ",
    lambda grade: _percent_short(grade.mean_return, grade.optimal_return),
    unit="%",
)


def measures_for(has_one_optimum: bool, mazes: int) -> list[Measure]:
    """A sweep goes by the first of these that can judge all its runs.

    Values at different γ are not comparable, nor are gaps in different mazes or with other action bins.
    """
    by_value, *by_return = [_VALUE_SHORTFALL, _RETURN_SHORTFALL, _RETURN] if mazes > 1 else [_GAP, _RETURN]
    return [by_value, *by_return] if has_one_optimum else by_return
