"""What the statistics need of a run: one light row, without its values or curves."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.experiments.summary.statistics import settling_point
from valuelab.mdp.grade import Grade
from valuelab.spreadsheet import csv_bytes
from valuelab.training.diagnosis import POOR_SHORTFALL
from valuelab.training.run import LARGEST, Outcome, Run

NEAR = POOR_SHORTFALL  # Near-optimal is the opposite of poor.

FIGURES = ("value", "optimal_value", "gap", "mean_return", "optimal_return", "success_rate", "exact")


class Result(NamedTuple):
    environment: str
    agent: str  # Its label.
    gamma: float
    budget: int | None  # In steps; None where it was given in episodes.
    outcome: Outcome
    grade: Grade
    settled: float  # Steps to become and stay near-optimal: infinite for never, NaN for unknown.
    path: str | None

    @classmethod
    def of(cls, run: Run, environment: str, agent: str) -> Self:
        path = str(run.path) if run.path else None
        settings = run.agent.gamma, run.agent.steps
        return cls(environment, agent, *settings, run.outcome, run.grade, _settled(run), path)

    @property
    def failure(self) -> str | None:
        """How the run failed, if it did, as in "3 runs diverged"."""
        if self.outcome.status in ("diverged", "crashed"):
            return self.outcome.status
        grade = self.grade
        if (
            grade.mean_return is None
            or max(map(abs, (grade.mean_return, grade.value or 0, grade.gap or 0))) > LARGEST
        ):
            return "could not be graded"
        if grade.value is None and grade.optimal_value is not None:
            return "learned a policy with no finite value"
        return None

    def row(self) -> dict[str, Any]:
        """The run's line in a tidy table."""
        outcome = self.outcome._asdict()
        problem = outcome.pop("problem")
        return {
            "environment": self.environment,
            "agent": self.agent,
            **outcome,
            "failed": self.failure is not None,
            "gamma": self.gamma,
            **{name: getattr(self.grade, name) for name in FIGURES},
            "steps_to_near_optimal": int(self.settled) if math.isfinite(self.settled) else None,
            "path": self.path,
            "problem": problem,
        }


def results_csv(results: Iterable[Result]) -> bytes:
    rows = [result.row() for result in results]
    return csv_bytes([*rows[:1], *(row.values() for row in rows)])


def shortfall(score: float, best: float) -> float:
    """How far a score is below the best, as a share of whichever is larger in size."""
    if score == -math.inf:
        return math.inf
    return (best - score) / max(abs(best), abs(score)) if score < best else 0.0


def _settled(run: Run) -> float:
    optimum, gaps = run.grade.optimal_value, run.curves.gap
    if optimum is None or np.isnan(gaps).all():
        return math.nan
    # Below γ 1 a missing gap is one not measured. At γ 1 it may be a policy with no finite value.
    is_known = ~np.isnan(gaps) | (run.agent.gamma == 1)
    is_near = [math.isfinite(gap) and shortfall(optimum - gap, optimum) <= NEAR for gap in gaps[is_known]]
    is_near.append(run.grade.value is not None and shortfall(run.grade.value, optimum) <= NEAR)
    return settling_point(np.append(run.curves.steps[is_known], run.steps), is_near)
