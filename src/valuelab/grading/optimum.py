"""The best that can be done in a task, and how a played policy stands beside it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from valuelab.arrays import Bools
from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade, Measure

FAILED = "The inferred model did not predict the real environment's steps, so no optimum is given."


class Bracket(NamedTuple):
    """Bounds on an optimum: what some policy was seen to attain, and the most that the samples allow."""

    attained: Estimate
    at_most: float

    @classmethod
    def certain(cls, figure: float) -> "Bracket":
        return cls(Estimate.certain(figure), figure)

    @property
    def estimate(self) -> Estimate:
        return self.attained.including(self.at_most)

    def no_less_than(self, policy: Estimate | None) -> Estimate:
        """A policy that is seen to do better raises the estimate, so that no gap is negative."""
        best = max(self.attained.mean, policy.mean) if policy else self.attained.mean
        return self.estimate.including(best)._replace(mean=best)

    def lead_over(self, policy: Estimate) -> Estimate:
        """Its interval leaves out 0 only where the lead is significant."""
        lead = max(self.attained.mean - policy.mean, 0.0)
        return Estimate(
            lead, self.attained.sure_lead_over(policy), max(self.estimate.high - policy.low, lead)
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Optimum:
    value: Bracket | None  # None where it is not finite, or the step limit hides what it depends on.
    mean_return: Bracket
    stationary_return: Estimate  # The best known return of a policy that ignores the steps left.
    measure: Measure
    note: str | None = None  # Why the measure is not the value.
    is_certain: bool = True
    was_surprised: bool = False  # Playing it met something that exploring had not.
    surely_best: Bools | None = None  # [state, action]: optimal in every model that the samples allow.

    def judge(self, played: Grade) -> Grade:
        """A grade with this optimum. Sampled figures can show that a policy falls short, but no more."""
        value, mean_return = played.estimate("value"), played.estimate("mean_return")
        gap = self.value.lead_over(value) if self.value and value else None
        measure = self.measure if gap else "return"
        is_short = (
            gap.low > 0
            if gap and measure == "value"
            else bool(mean_return and self.stationary_return.sure_lead_over(mean_return))
        )
        grade = dataclasses.replace(played, optimal=False if is_short else None, judged_on=measure)
        optimal_value = self.value.no_less_than(value) if self.value else None
        return grade.with_estimates(
            optimal_value=optimal_value, gap=gap, optimal_return=self.mean_return.no_less_than(mean_return)
        ).noting(self.note)


def withdrawn(grades: Sequence[Grade]) -> list[Grade]:
    """The grades of one task. If its model failed a test in any of them, none of them quotes it."""
    if not any(FAILED in (grade.note or "") for grade in grades):
        return list(grades)
    return [
        grade if grade.optimal_return is None else grade.without_optimum().noting(FAILED) for grade in grades
    ]
