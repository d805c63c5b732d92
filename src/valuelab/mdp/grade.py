"""How good a policy is, beside the best that there is."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.mdp.estimate import Estimate

Measure = Literal["value", "return"]

POOR_SHORTFALL = 0.02  # Of the optimum.


@dataclasses.dataclass(frozen=True)
class Grade:
    """Figures for one policy, averaged over start states. None stands for unknown or not finite."""

    value: float | None = None
    optimal_value: float | None = None
    gap: float | None = None
    mean_return: float | None = None
    optimal_return: float | None = None
    success_rate: float | None = None
    exact: bool = False
    intervals: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)  # 95%, if sampled.
    note: str | None = None
    optimal: bool | None = None  # The verdict; None where the evidence cannot decide.
    judged_on: Measure = "value"  # The return, where there is no gap, or discounting or the limit blinds it.

    def score(self, measure: Measure | None = None) -> float | None:
        """What policies are ranked by, the highest first. For several grades, use their `common_measure`."""
        return self.value if (measure or self.judged_on) == "value" else self.mean_return

    def optimum(self, measure: Measure | None = None) -> float | None:
        return self.optimal_value if (measure or self.judged_on) == "value" else self.optimal_return

    def shortfall(self, measure: Measure | None = None) -> float | None:
        """How far the score is below the optimum."""
        if (measure or self.judged_on) == "value":
            return self.gap
        if self.optimal_return is None or self.mean_return is None:
            return None
        return max(self.optimal_return - self.mean_return, 0.0)

    @property
    def is_poor(self) -> bool:
        """Whether it is clearly short of a known optimum, by more than chance could explain."""
        if self.optimal is not False:
            return False
        score, optimum = self.score(), self.optimum()
        if score is None or optimum is None:
            return True
        seldom_arrives = self.success_rate is not None and self.success_rate < 0.1
        # Discounting can shrink a distant goal's whole reward to a small gap.
        return falls_short(score, optimum) or (
            seldom_arrives and falls_short(self.mean_return or 0, self.optimal_return or 0)
        )

    def noting(self, *sentences: str | None) -> Self:
        """The same grade, with these added to its note."""
        return dataclasses.replace(self, note=" ".join(filter(None, (self.note, *sentences))) or None)

    def estimate(self, name: str) -> Estimate | None:
        """One of its figures, with its interval."""
        figure = getattr(self, name)
        return None if figure is None else Estimate(figure, *self.intervals.get(name, (figure, figure)))

    def with_estimates(self, **estimates: Estimate | None) -> Self:
        """The same grade with these figures, and their intervals."""
        known = {name: one for name, one in estimates.items() if one and math.isfinite(one.mean)}
        figures: dict[str, Any] = dict.fromkeys(estimates) | {name: one.mean for name, one in known.items()}
        intervals = {name: ends for name, ends in self.intervals.items() if name not in estimates}
        intervals |= {name: one.ends for name, one in known.items() if math.isfinite(one.high - one.low)}
        return dataclasses.replace(self, **figures, intervals=intervals)

    def without_optimum(self) -> Self:
        """The policy's own figures alone."""
        own = self.with_estimates(optimal_value=None, gap=None, optimal_return=None)
        return dataclasses.replace(own, optimal=None, judged_on="return")

    def as_dict(self) -> dict[str, Any]:
        """The fields as JSON holds them."""
        return vars(self) | {"intervals": {name: list(ends) for name, ends in self.intervals.items()}}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Read a grade from any mapping that holds one, such as a run's summary."""
        known = {field.name: fields[field.name] for field in dataclasses.fields(cls) if field.name in fields}
        intervals = {name: (low, high) for name, (low, high) in known.pop("intervals", {}).items()}
        return cls(**known, intervals=intervals)


def common_measure(grades: Iterable[Grade]) -> Measure:
    """What to rank these policies by, on one environment. Those that were not graded have no say."""
    graded = [grade for grade in grades if grade.mean_return is not None]
    return "value" if graded and all(grade.judged_on == "value" for grade in graded) else "return"


def falls_short(reached: float, optimum: float, share: float = POOR_SHORTFALL) -> bool:
    return optimum - reached > share * max(abs(optimum), abs(reached))


def greedy(action_values: Floats, allowed: Bools) -> Ints:
    """Each state's best allowed action, and the lowest on ties."""
    if allowed.all():
        return np.asarray(action_values.argmax(axis=1))
    policy = np.where(allowed, action_values, -np.inf).argmax(axis=1)
    # Where every allowed action is worth −inf, the tie includes those that are not.
    return np.where(allowed[np.arange(len(policy)), policy], policy, allowed.argmax(axis=1))


def finite(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None
